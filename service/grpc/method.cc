#include "service/grpc/method.h"

#include <utility>

#include "sluice/v1/rate_limiter.grpc.pb.h"

namespace sluice {

Service RateLimiterService(Handler& handler) {
  using Api = v1::RateLimiter;
  using Raw = Api::WithRawMethod_Allow<Api::WithRawMethod_RetryAfter<Api::WithRawMethod_BatchAllow<
      Api::WithRawMethod_StreamAllow<Api::WithRawMethod_Adjust<Api::Service>>>>>;
  auto raw = std::make_unique<Raw>();
  std::vector<Method> methods = {
      {Privilege::kDecide,
       ExchangesFor<v1::AllowRequest, v1::AllowResponse>(std::bind_front(&Handler::Allow, &handler),
                                                         kAlsoBound),
       std::bind_front(&Raw::RequestAllow, raw.get())},
      {Privilege::kDecide,
       ExchangesFor<v1::RetryAfterRequest, v1::RetryAfterResponse>(
           std::bind_front(&Handler::RetryAfter, &handler), kAlsoBound),
       std::bind_front(&Raw::RequestRetryAfter, raw.get())},
      {Privilege::kDecide, BatchExchanges(handler),
       std::bind_front(&Raw::RequestBatchAllow, raw.get())},
      {Privilege::kDecide, BatchExchanges(handler), nullptr,
       std::bind_front(&Raw::RequestStreamAllow, raw.get())},
      {Privilege::kDecide,
       ExchangesFor<v1::AdjustRequest, v1::AdjustResponse>(
           std::bind_front(&Handler::Adjust, &handler)),
       std::bind_front(&Raw::RequestAdjust, raw.get())},
  };
  return {std::move(raw), std::move(methods), {Api::service_full_name()}};
}

Service AdminService(Handler& handler) {
  using Api = v1::Admin;
  using Raw = Api::WithRawMethod_Reset<Api::WithRawMethod_GetStatus<Api::Service>>;
  auto raw = std::make_unique<Raw>();
  const auto get_status = [&handler](const v1::GetStatusRequest&, v1::GetStatusResponse& response,
                                     Batch&, const Reply& reply) {
    response = handler.GetStatus();
    reply(absl::OkStatus());
  };
  std::vector<Method> methods = {
      {Privilege::kAdmin,
       ExchangesFor<v1::ResetRequest, v1::ResetResponse>(
           std::bind_front(&Handler::Reset, &handler)),
       std::bind_front(&Raw::RequestReset, raw.get())},
      {Privilege::kAdmin, ExchangesFor<v1::GetStatusRequest, v1::GetStatusResponse>(get_status),
       std::bind_front(&Raw::RequestGetStatus, raw.get())},
  };
  return {std::move(raw), std::move(methods), {Api::service_full_name()}};
}

}  // namespace sluice
