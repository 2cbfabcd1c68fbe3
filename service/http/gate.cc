#include "service/http/gate.h"

#include <memory>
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
#include "core/base/log.h"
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
    for (const absl::string_view entry : absl::StrSplit(field.value, ',', absl::SkipWhitespace())) {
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

class GateCall final : public Call {
 public:
  absl::Status Read(HttpExchange& exchange, const GateOptions& options) {
    exchange_ = &exchange;
    const HttpRequest& request = exchange.request();
    std::optional<std::string> policy = PercentDecoded(request.path.substr(kGatePrefix.size()));
    if (!policy) return absl::InvalidArgumentError("the policy's name has a malformed % escape");
    policy_ = *std::move(policy);
    SLUICE_ASSIGN_OR_RETURN(refusal_status_, RefusalStatus(request));
    SLUICE_ASSIGN_OR_RETURN(client_, ClientOf(request, options));
    return absl::OkStatus();
  }

  Size size() const override { return {.charges = 1, .detailed = 1}; }

  absl::Status AddRequests(const PolicySet& /*policies*/, Batch& batch) override {
    batch.Add(Action::kAllow).detail = true;
    batch.AddCharge({.policy = policy_, .client = client_});
    return absl::OkStatus();
  }

  absl::Status Answer(absl::Span<const Decision> decisions) override {
    const Decision& decision = decisions[0];
    SLUICE_RETURN_IF_ERROR(decision.error);
    AddRateLimitHeaders(*exchange_, decision);
    problem_ = decision.allowed ? "" : QuotaExceededProblem(decision, refusal_status_);
    if (!decision.allowed && !decision.exceeds_capacity)
      AddRetryAfter(*exchange_, decision.retry_after);
    return absl::OkStatus();
  }

  // A proxy may show the reply to its end user, who must not learn where the store is.
  void Send(const absl::Status& outcome) {
    if (absl::IsUnavailable(outcome) || absl::IsInternal(outcome)) {
      Log(LogLevel::kWarning, absl::StrCat("the gate cannot decide: ", outcome.message()));
      return exchange_->Fail(absl::UnavailableError("the rate limiter cannot decide just now"));
    }
    if (!outcome.ok()) return exchange_->Fail(outcome);
    if (problem_.empty()) return exchange_->Send(200, "", "");
    exchange_->Send(refusal_status_, kProblemType, std::move(problem_));
  }

 private:
  HttpExchange* exchange_ = nullptr;
  std::string policy_;
  absl::string_view client_;
  int refusal_status_ = 0;
  std::string problem_;  // Empty if the request passes.
};

}  // namespace

void AddGate(Router& router, GateOptions options) {
  if (absl::EqualsIgnoreCase(options.client_header, kForwardedFor) && options.trusted_hops == 0) {
    options.trusted_hops = 1;
  }
  const CallFactory<GateCall> new_call = [] { return std::make_unique<GateCall>(); };
  router.Add({"", absl::StrCat(kGatePrefix, "*"), Audience::kProxy,
              [new_call, options = std::move(options)](HttpExchange& exchange) {
                GateCall& call = exchange.call().Borrow(new_call);
                const absl::Status read = call.Read(exchange, options);
                if (!read.ok()) return exchange.Reject(read);
                exchange.call().Start([&call](const absl::Status& outcome) { call.Send(outcome); });
              }});
}

}  // namespace sluice
