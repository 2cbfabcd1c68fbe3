#ifndef SLUICE_SERVICE_ENVOY_ENVOY_HANDLER_H_
#define SLUICE_SERVICE_ENVOY_ENVOY_HANDLER_H_

#include "core/decision/batch.h"
#include "envoy/service/ratelimit/v3/rls.pb.h"
#include "service/handler.h"

namespace sluice {

namespace rls = ::envoy::service::ratelimit::v3;

// Answers Envoy's protocol, for gRPC and for HTTP, on the terms that Handler states.
class EnvoyHandler {
 public:
  // The limiter's policies must have Envoy's rules. With `shadow_mode`, the verdict is always OK
  // and only the statuses tell of refusals.
  EnvoyHandler(Handler& handler, bool shadow_mode) : handler_(handler), shadow_mode_(shadow_mode) {}

  void ShouldRateLimit(const rls::RateLimitRequest& request, rls::RateLimitResponse& response,
                       Batch& batch, Reply reply) const;

  bool ready() const { return handler_.ready(); }

 private:
  Handler& handler_;
  const bool shadow_mode_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_ENVOY_ENVOY_HANDLER_H_
