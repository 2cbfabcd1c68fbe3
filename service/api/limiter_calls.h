#ifndef SLUICE_SERVICE_API_LIMITER_CALLS_H_
#define SLUICE_SERVICE_API_LIMITER_CALLS_H_

// The calls of sluice.v1 that the limiter decides.

#include <optional>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "service/api/convert.h"
#include "service/api/message_call.h"

namespace sluice {

template <typename Message>
Call::Size SizeOf(const Message& request) {
  if constexpr (requires { request.also(); }) {
    const size_t charges = 1 + request.also_size();
    return {charges, request.detail() ? charges : 0};
  }
  return {.charges = 1};
}

// A call of one request.
template <typename RequestMessage, typename ResponseMessage>
class SingleCall : public TypedCall<RequestMessage, ResponseMessage> {
 public:
  Call::Size size() const final { return SizeOf(this->request_); }

  absl::Status AddRequests(const PolicySet& /*policies*/, Batch& batch) final {
    AddRequest(this->request_, batch);
    return absl::OkStatus();
  }

  absl::Status Answer(absl::Span<const Decision> decisions) override {
    SLUICE_RETURN_IF_ERROR(decisions[0].error);
    FillResponse(decisions[0], this->response_);
    return absl::OkStatus();
  }
};

class AllowCall final : public SingleCall<v1::AllowRequest, v1::AllowResponse> {
 public:
  absl::Status Answer(absl::Span<const Decision> decisions) override;
  std::optional<Refusal> refusal() const override;

 private:
  Micros retry_after_ = 0;
};

// BatchAllow, and StreamAllow, whose messages are the same on the wire. A request that is malformed
// or past a bound harms no other.
class BatchCall final : public TypedCall<v1::BatchAllowRequest, v1::BatchAllowResponse> {
 public:
  absl::Status Parse(absl::string_view bytes) override;
  google::protobuf::Message& ClearRequest() override;

  Size size() const override;
  absl::Status AddRequests(const PolicySet& policies, Batch& batch) override;
  absl::Status Answer(absl::Span<const Decision> decisions) override;

 private:
  std::vector<std::pair<int, absl::Status>> unreadable_;  // By their places among the requests.
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_API_LIMITER_CALLS_H_
