#ifndef SLUICE_TESTS_SERVICE_HTTP_SITE_H_
#define SLUICE_TESTS_SERVICE_HTTP_SITE_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/config/policy_file.h"
#include "core/store/memory/memory_store.h"
#include "gtest/gtest.h"
#include "service/http/http_service.h"
#include "tests/support/http_client.h"
#include "tests/support/manual_clock.h"

namespace sluice::testing {

struct SiteSetup {
  std::string policies = R"(
policies:
  default:
    limits:
      client: {algorithm: token_bucket, burst: 2, refill_every: 10s}
      service: {algorithm: sliding_window, per: service, limit: 100, window: 1m}
)";
  HttpOptions http;
  AccessOptions access;
  std::vector<Route> more_routes;
  int64_t max_call_bytes = CallBudget::kDefaultBytes;
};

// The HTTP service in this process, on a loopback port and a clock that the test moves.
class TestSite {
 public:
  explicit TestSite(const SiteSetup& setup = {})
      : limiter_(PolicySet::Create(ParsePolicyFile(setup.policies, "test").value()).value(),
                 std::make_unique<MemoryStore>(MemoryOptions{.clock = &clock_})),
        handler_(limiter_, setup.max_call_bytes),
        access_(setup.access) {
    EXPECT_EQ(access_.LoadTokens(), absl::OkStatus());
    ListeningSocket socket = Listen("test", "127.0.0.1:0").value();
    address_ = socket.address;
    service_.emplace(std::move(socket), handler_, access_);
    service_->AddMonitoring(connections_, access_.certificates());
    service_->AddApi(methods_, setup.http.gate);
    for (const Route& route : setup.more_routes) service_->router().Add(route);
    EXPECT_EQ(service_->Start(setup.http.listener, connections_), absl::OkStatus());
  }

  // On a connection of its own.
  HttpReply Call(const std::string& request, const std::vector<std::string>& headers = {},
                 const std::string& body = "") const {
    return HttpConnection(address_).Call(request, headers, body);
  }
  std::string Metrics() const { return Call("GET /metrics").body; }

  const std::string& address() const { return address_; }
  ManualClock& clock() { return clock_; }
  Handler& handler() { return handler_; }
  void Stop() { service_.reset(); }

 private:
  ManualClock clock_;
  Limiter limiter_;
  Handler handler_;
  const std::vector<Method> methods_ = Methods(handler_, EnvoyMode::kOff);
  ConnectionCounts connections_;
  Access access_;
  std::string address_;
  std::optional<HttpService> service_;
};

// A policy file whose `default` policy has one limit, named "only".
inline std::string OneLimit(const std::string& settings) {
  return "policies: {default: {limits: {only: {" + settings + "}}}}";
}

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SERVICE_HTTP_SITE_H_
