#include "service/http/gate.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/policy/address.h"
#include "service/http/limit_headers.h"

namespace sluice {
namespace {

constexpr absl::string_view kGatePrefix = "/v1/gate/";

// Some proxies add the port, which would make each connection a new client.
absl::string_view WithoutPort(absl::string_view entry) {
  const size_t colon = entry.rfind(':');
  if (colon == absl::string_view::npos) return entry;
  absl::string_view host = entry.substr(0, colon);
  if (absl::ConsumePrefix(&host, "[") && !absl::ConsumeSuffix(&host, "]")) return entry;
  const bool is_bare_v6 = host.data() == entry.data() && absl::StrContains(host, ':');
  return !is_bare_v6 && Network::ParseAddress(host) ? host : entry;
}

// Entries before those that the trusted proxies added are the end user's to invent.
absl::StatusOr<absl::string_view> ClientOf(const HttpRequest& request, const GateOptions& options) {
  const auto wrong = [&](absl::string_view fault) {
    return absl::InvalidArgumentError(
        absl::StrCat("the header ", options.client_header, ", which names the client, ", fault));
  };
  const bool is_list = options.trusted_hops > 0;
  absl::InlinedVector<absl::string_view, 4> entries;
  for (const HttpRequest::Field& field : request.headers) {
    if (!absl::EqualsIgnoreCase(field.name, options.client_header)) continue;
    if (!is_list) {
      entries.push_back(field.value);
      continue;
    }
    for (const absl::string_view entry : absl::StrSplit(field.value, ',')) {
      entries.push_back(absl::StripAsciiWhitespace(entry));
    }
  }
  const size_t hops = is_list ? options.trusted_hops : 1;
  if (entries.empty()) return wrong("is missing");
  if (entries.size() < hops) return wrong("has fewer entries than --gate-trusted-hops");
  if (entries.size() > 1 && !is_list) return wrong("is repeated");
  const absl::string_view client = entries[entries.size() - hops];
  if (client.empty()) return wrong("is empty");
  if (!IsUtf8(client)) return wrong("is not UTF-8");
  return is_list ? WithoutPort(client) : client;
}

// Some proxies pass on the end user's query, so it must have no way to soften a refusal or to
// lower a cost, and parameters that are not ours mean nothing.
absl::StatusOr<int> RefusalStatus(const HttpRequest& request) {
  const absl::string_view status = request.Parameter("refuse_status").value_or("429");
  if (status == "429") return 429;
  if (status == "403") return 403;
  return absl::InvalidArgumentError(
      absl::StrCat("refuse_status: ", Quoted(status), " is neither 403 nor 429"));
}

void SendVerdict(HttpExchange& exchange, int refusal_status) {
  const Decision& decision = exchange.batch().decision();
  if (!decision.error.ok()) return exchange.Fail(decision.error);
  AddRateLimitHeaders(exchange, decision);
  if (decision.allowed) return exchange.Send(200, "", "");
  AddRetryAfter(exchange, decision);
  exchange.Send(refusal_status, kProblemType, QuotaExceededProblem(decision, refusal_status));
}

absl::Status Ask(Handler& handler, const GateOptions& options, HttpExchange& exchange) {
  const HttpRequest& request = exchange.request();
  std::optional<std::string> policy = PercentDecoded(request.path.substr(kGatePrefix.size()));
  if (!policy) return absl::InvalidArgumentError("the policy's name has a malformed % escape");
  SLUICE_ASSIGN_OR_RETURN(const int refusal_status, RefusalStatus(request));
  SLUICE_ASSIGN_OR_RETURN(const absl::string_view client, ClientOf(request, options));

  exchange.scratch() = *std::move(policy);
  Batch& batch = exchange.batch();
  batch.Clear();
  batch.Add(Action::kAllow).detail = true;
  batch.AddCharge({.policy = exchange.scratch(), .client = client});
  handler.Decide(batch, [&exchange, refusal_status] { SendVerdict(exchange, refusal_status); });
  return absl::OkStatus();
}

}  // namespace

void AddGate(Router& router, Handler& handler, GateOptions options) {
  if (absl::EqualsIgnoreCase(options.client_header, kForwardedFor) && options.trusted_hops == 0) {
    options.trusted_hops = 1;
  }
  router.Add({"", absl::StrCat(kGatePrefix, "*"), Audience::kProxy,
              [&handler, options = std::move(options)](HttpExchange& exchange) {
                const absl::Status asked = Ask(handler, options, exchange);
                if (!asked.ok()) exchange.Fail(asked);
              }});
}

}  // namespace sluice
