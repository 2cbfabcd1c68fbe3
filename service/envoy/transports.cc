#include "service/envoy/transports.h"

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "envoy/service/ratelimit/v3/rls.grpc.pb.h"
#include "service/http/json.h"

namespace sluice {
namespace {

constexpr ListBound kDescriptorBound = {rls::RateLimitRequest::kDescriptorsFieldNumber, kMaxBatch,
                                        "descriptors: a request holds at most 4096"};

void ServeEnvoyJson(const EnvoyHandler& handler, HttpExchange& exchange) {
  rls::RateLimitRequest request;
  const absl::Status parsed = ParseJson(exchange.request().body, request);
  if (!parsed.ok()) return exchange.Fail(parsed);
  const auto response = std::make_shared<rls::RateLimitResponse>();
  handler.ShouldRateLimit(
      request, *response, exchange.batch(), [response, &exchange](const absl::Status& status) {
        if (!status.ok()) return exchange.Fail(status);
        const bool passes = response->overall_code() == rls::RateLimitResponse::OK;
        exchange.Send(passes ? 200 : 429, kJsonType, ToJson(*response, Defaults::kOmit) + "\n");
      });
}

}  // namespace

Service EnvoyService(const EnvoyHandler& handler) {
  using Api = rls::RateLimitService;
  using Raw = Api::WithRawMethod_ShouldRateLimit<Api::Service>;
  auto raw = std::make_unique<Raw>();
  std::vector<Method> methods = {
      {Privilege::kDecide,
       ExchangesFor<rls::RateLimitRequest, rls::RateLimitResponse>(
           std::bind_front(&EnvoyHandler::ShouldRateLimit, &handler), kDescriptorBound),
       std::bind_front(&Raw::RequestShouldRateLimit, raw.get())}};
  return {std::move(raw), std::move(methods), {Api::service_full_name(), "ratelimit"}};
}

void AddEnvoyRoutes(Router& router, const EnvoyHandler& handler) {
  router.Add({"POST", "/json", Audience::kProgram,
              [&handler](HttpExchange& exchange) { ServeEnvoyJson(handler, exchange); }});
  router.Add({"GET", "/healthcheck", Audience::kAnyone, [&handler](HttpExchange& exchange) {
                if (handler.ready()) return exchange.Send(200, kTextType, "OK");
                exchange.Send(500, "", "");
              }});
}

}  // namespace sluice
