#include "service/http/limit_headers.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "service/http/json.h"

namespace sluice {
namespace {

int64_t RetrySeconds(Micros wait) { return std::max<int64_t>(1, SecondsUp(wait)); }

// Starts a list's next member with a Structured Field string, which can hold only printable ASCII.
void AppendMember(std::string& list, absl::string_view name) {
  list += list.empty() ? "\"" : ", \"";
  for (const char c : PercentEncoded(name)) {
    if (c == '"' || c == '\\') list += '\\';
    list += c;
  }
  list += '"';
}

}  // namespace

void AddRetryAfter(HttpExchange& exchange, Micros wait) {
  exchange.AddHeader("Retry-After", RetrySeconds(wait));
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
    if (more > 0 && (decision.allowed || more <= RetrySeconds(decision.retry_after))) {
      absl::StrAppend(&standings, ";t=", more);
    }
  }
  if (quotas.empty()) return;
  exchange.AddHeader("RateLimit-Policy", quotas);
  exchange.AddHeader("RateLimit", standings);
}

std::string QuotaExceededProblem(const Decision& refusal, int status) {
  Json violated = Json::array();
  for (const LimitStatus& limit : refusal.limits) {
    if (limit.retry_after > 0 && !limit.limit->shadow)
      violated.push_back(PercentEncoded(limit.limit->name));
  }
  return JsonLine({{"type", "https://iana.org/assignments/http-problem-types#quota-exceeded"},
                   {"title", "Too many requests"},
                   {"status", status},
                   {"violated-policies", violated}});
}

}  // namespace sluice
