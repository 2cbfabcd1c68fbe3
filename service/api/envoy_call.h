#ifndef SLUICE_SERVICE_API_ENVOY_CALL_H_
#define SLUICE_SERVICE_API_ENVOY_CALL_H_

#include <optional>

#include "core/envoy/request_mapper.h"
#include "envoy/service/ratelimit/v3/rls.pb.h"
#include "service/api/message_call.h"

namespace sluice {

namespace rls = ::envoy::service::ratelimit::v3;

// Envoy's ShouldRateLimit. The limiter's policies must have Envoy's rules.
class EnvoyCall final : public TypedCall<rls::RateLimitRequest, rls::RateLimitResponse> {
 public:
  // With `shadow_mode`, the verdict is always OK and only the statuses tell of refusals.
  explicit EnvoyCall(bool shadow_mode) : shadow_mode_(shadow_mode) {}

  Size size() const override;
  absl::Status AddRequests(const PolicySet& policies, Batch& batch) override;
  absl::Status Answer(absl::Span<const Decision> decisions) override;
  std::optional<Refusal> refusal() const override;

 private:
  const bool shadow_mode_;
  envoy::RequestMapper mapper_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_API_ENVOY_CALL_H_
