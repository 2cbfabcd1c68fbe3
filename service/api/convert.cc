#include "service/api/convert.h"

#include <algorithm>
#include <string>

namespace sluice {
namespace {

constexpr int kNanosPerMicro = 1000;

// A time out of range stays out of range, for the limiter to refuse.
template <typename Message>
void SetTime(const Message& message, Request& request) {
  if (!message.has_time()) return;
  const google::protobuf::Timestamp& time = message.time();
  if (time.nanos() < 0 || time.nanos() >= kSecond * kNanosPerMicro) {
    request.error = absl::InvalidArgumentError("time: nanos must be from 0 to 999999999");
  }
  request.time = std::clamp<int64_t>(time.seconds(), -1, kLatestTime / kSecond + 1) * kSecond +
                 time.nanos() / kNanosPerMicro;
}

template <typename Message>
void AddCharge(const Message& message, Batch& batch) {
  batch.AddCharge({message.policy(), message.client(), message.has_cost() ? message.cost() : 1});
}

template <typename Message>
void AddQuestion(const Message& message, Action action, Batch& batch) {
  Request& request = batch.Add(action);
  request.detail = message.detail();
  SetTime(message, request);
  AddCharge(message, batch);
  for (const v1::Charge& charge : message.also()) AddCharge(charge, batch);
}

void FillLimit(const LimitStatus& status, v1::LimitStatus& message) {
  message.set_policy(status.limit->policy->name());
  message.set_name(status.limit->name);
  message.set_capacity(status.algorithm->capacity());
  message.set_remaining(status.remaining);
  SetDuration(status.retry_after, *message.mutable_retry_after());
  SetDuration(status.reset_after, *message.mutable_reset_after());
  message.set_shadow(status.limit->shadow);
  if (status.rate) message.set_rate(*status.rate);
}

template <typename Response>
void FillAnswer(const Decision& decision, Response& response) {
  response.set_remaining(decision.remaining);
  if (decision.refused_by != nullptr) response.set_limit(decision.refused_by->limit->name);
  response.set_exceeds_capacity(decision.exceeds_capacity);
  response.set_degraded(decision.degraded);
  for (const LimitStatus& status : decision.limits) FillLimit(status, *response.add_limits());
}

}  // namespace

void AddRequest(const v1::AllowRequest& message, Batch& batch) {
  AddQuestion(message, Action::kAllow, batch);
}

void AddRequest(const v1::RetryAfterRequest& message, Batch& batch) {
  AddQuestion(message, Action::kPeek, batch);
}

void AddRequest(const v1::AdjustRequest& message, Batch& batch) {
  SetTime(message, batch.Add(Action::kAdjust));
  batch.AddCharge({message.policy(), message.client(), message.amount()});
}

void AddRequest(const v1::ResetRequest& message, Batch& batch) {
  batch.Add(Action::kReset);
  batch.AddCharge({message.policy(), message.client(), 0});
}

void FillResponse(const Decision& decision, v1::AllowResponse& response) {
  if (!decision.error.ok()) {
    response.mutable_error()->set_code(decision.error.raw_code());
    response.mutable_error()->set_message(std::string(decision.error.message()));
    return;
  }
  response.set_allowed(decision.allowed);
  // An absent duration reads as 0, and saves an allocation on each side of a batch.
  if (!decision.allowed) SetDuration(decision.retry_after, *response.mutable_retry_after());
  FillAnswer(decision, response);
}

void FillResponse(const Decision& decision, v1::RetryAfterResponse& response) {
  SetDuration(decision.retry_after, *response.mutable_retry_after());
  FillAnswer(decision, response);
}

void FillResponse(const Decision& decision, v1::AdjustResponse& response) {
  response.set_remaining(decision.remaining);
}

void SetDuration(Micros duration, google::protobuf::Duration& message) {
  message.set_seconds(duration / kSecond);
  message.set_nanos(static_cast<int32_t>(duration % kSecond * kNanosPerMicro));
}

}  // namespace sluice
