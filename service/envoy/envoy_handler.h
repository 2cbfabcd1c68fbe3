#ifndef SLUICE_SERVICE_ENVOY_ENVOY_HANDLER_H_
#define SLUICE_SERVICE_ENVOY_ENVOY_HANDLER_H_

#include "core/decision/batch.h"
#include "core/envoy/live_rules.h"
#include "envoy/service/ratelimit/v3/rls.pb.h"
#include "service/handler.h"

namespace sluice {

namespace rls = ::envoy::service::ratelimit::v3;

// Answers Envoy's protocol, for gRPC and for HTTP, on the terms that Handler states.
class EnvoyHandler {
 public:
  // With `shadow_mode`, the verdict is always OK and only the statuses tell of refusals.
  EnvoyHandler(Handler& handler, const envoy::LiveRules& rules, bool shadow_mode)
      : handler_(handler), rules_(rules), shadow_mode_(shadow_mode) {}

  void ShouldRateLimit(const rls::RateLimitRequest& request, rls::RateLimitResponse& response,
                       Batch& batch, Reply reply) const;

  bool ready() const { return handler_.ready(); }

 private:
  Handler& handler_;
  const envoy::LiveRules& rules_;
  const bool shadow_mode_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_ENVOY_ENVOY_HANDLER_H_
