#include "service/http/limit_headers.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace sluice {
namespace {

int64_t RetrySeconds(const Decision& refusal) {
  return std::max<int64_t>(1, SecondsUp(refusal.retry_after));
}

// Starts a list's next member with a Structured Field string, which is also a JSON string. It can
// hold only printable ASCII, so other bytes are percent-encoded.
void AppendMember(std::string& list, absl::string_view name) {
  list += list.empty() ? "\"" : ", \"";
  for (const char c : name) {
    if (c == '"' || c == '\\') list += '\\';
    if (absl::ascii_isprint(c) && c != '%') {
      list += c;
    } else {
      absl::StrAppendFormat(&list, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  list += '"';
}

}  // namespace

void AddRetryAfter(HttpExchange& exchange, const Decision& refusal) {
  if (!refusal.exceeds_capacity) exchange.AddHeader("Retry-After", RetrySeconds(refusal));
}

void AddRateLimitHeaders(HttpExchange& exchange, const Decision& decision) {
  std::string quotas;
  std::string standings;
  for (const LimitStatus& status : decision.limits) {
    if (status.limit->shadow) continue;
    AppendMember(quotas, status.limit->name);
    absl::StrAppend(&quotas, ";q=", status.algorithm->capacity(),
                    ";w=", SecondsUp(status.algorithm->QuotaWindow()));
    AppendMember(standings, status.limit->name);
    absl::StrAppend(&standings, ";r=", status.remaining);
    // Retry-After may not come before a listed time, and a limit with room must not delay it.
    const int64_t more = SecondsUp(status.more_after);
    if (more > 0 && (decision.allowed || more <= RetrySeconds(decision))) {
      absl::StrAppend(&standings, ";t=", more);
    }
  }
  if (quotas.empty()) return;
  exchange.AddHeader("RateLimit-Policy", quotas);
  exchange.AddHeader("RateLimit", standings);
}

std::string QuotaExceededProblem(const Decision& refusal, int status) {
  std::string violated;
  for (const LimitStatus& limit : refusal.limits) {
    if (limit.retry_after > 0 && !limit.limit->shadow) AppendMember(violated, limit.limit->name);
  }
  return absl::StrCat(R"({"type":"https://iana.org/assignments/http-problem-types#quota-exceeded",)"
                      R"("title":"Too many requests","status":)",
                      status, R"(,"violated-policies":[)", violated, "]}\n");
}

}  // namespace sluice
