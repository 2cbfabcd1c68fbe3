#include "client/library/messages.h"

#include <chrono>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/units.h"

namespace sluice::client {
namespace {

// The wait that comes with a refusal by `when_unreachable`.
constexpr std::chrono::seconds kFallbackWait{1};

absl::Status CheckName(const char* field, const std::string& name) {
  if (name.size() > kMaxClientBytes) {
    return absl::InvalidArgumentError(absl::StrCat(field, ": at most ",
                                                   FormatCount(kMaxClientBytes), " bytes, not ",
                                                   FormatCount(static_cast<int64_t>(name.size()))));
  }
  if (!IsUtf8(name)) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, ": not valid UTF-8; encode a binary name as hex or Base64"));
  }
  return absl::OkStatus();
}

template <typename Message>
void EncodeTime(const std::optional<Client::Time>& time, Message& message) {
  if (!time) return;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(*time);
  message.mutable_time()->set_seconds(seconds.time_since_epoch().count());
  message.mutable_time()->set_nanos(
      static_cast<int32_t>((*time - seconds) / std::chrono::nanoseconds(1)));
}

// Fields at their defaults are left unset, which spares the server their parsing.
template <typename Charge, typename Message>
void EncodeCharge(const Charge& charge, Message& message) {
  message.set_client(charge.client);
  if (!charge.policy.empty()) message.set_policy(charge.policy);
  if (charge.cost != 1) message.set_cost(charge.cost);
}

template <typename Message>
void EncodeRequest(const Client::Request& request, Message& message) {
  EncodeCharge(request, message);
  for (const Client::Charge& charge : request.also) EncodeCharge(charge, *message.add_also());
  EncodeTime(request.time, message);
  message.set_detail(request.detail);
}

Client::Duration DecodeDuration(const google::protobuf::Duration& duration) {
  return std::chrono::seconds(duration.seconds()) +
         std::chrono::ceil<Client::Duration>(std::chrono::nanoseconds(duration.nanos()));
}

template <typename Message>
Client::Decision DecodeDecision(bool allowed, const Message& message) {
  Client::Decision decision = {.allowed = allowed,
                               .retry_after = DecodeDuration(message.retry_after()),
                               .remaining = message.remaining(),
                               .limit = std::string(message.limit()),
                               .exceeds_capacity = message.exceeds_capacity(),
                               .degraded = message.degraded()};
  for (const v1::LimitStatus& limit : message.limits()) {
    decision.limits.push_back(
        {.policy = std::string(limit.policy()),
         .name = std::string(limit.name()),
         .capacity = limit.capacity(),
         .remaining = limit.remaining(),
         .retry_after = DecodeDuration(limit.retry_after()),
         .reset_after = DecodeDuration(limit.reset_after()),
         .shadow = limit.shadow(),
         .rate = limit.has_rate() ? std::optional(limit.rate()) : std::nullopt});
  }
  return decision;
}

}  // namespace

absl::Status CheckCharge(const std::string& client, const std::string& policy, int64_t cost) {
  if (cost < 0) return absl::InvalidArgumentError("cost: must not be negative; Adjust gives back");
  SLUICE_RETURN_IF_ERROR(CheckName("client", client));
  return CheckName("policy", policy);
}

absl::Status CheckTime(const std::optional<Client::Time>& time) {
  constexpr Client::Time kEarliest;
  if (time && (*time < kEarliest || *time > kEarliest + Client::Duration(kLatestTime))) {
    return absl::InvalidArgumentError("time: must be from 1970 to 2150");
  }
  return absl::OkStatus();
}

absl::Status CheckRequest(const Client::Request& request) {
  if (request.also.size() >= kMaxCharges) {
    return absl::InvalidArgumentError(absl::StrCat("also: a request holds at most ", kMaxCharges,
                                                   " charges, not ", request.also.size() + 1));
  }
  SLUICE_RETURN_IF_ERROR(CheckCharge(request.client, request.policy, request.cost));
  for (size_t i = 0; i < request.also.size(); ++i) {
    const Client::Charge& charge = request.also[i];
    const absl::Status status = CheckCharge(charge.client, charge.policy, charge.cost);
    if (!status.ok()) return {status.code(), absl::StrCat("also[", i, "].", status.message())};
  }
  return CheckTime(request.time);
}

void Encode(const Client::Request& request, v1::AllowRequest& message) {
  EncodeRequest(request, message);
}

void Encode(const Client::Request& request, v1::RetryAfterRequest& message) {
  EncodeRequest(request, message);
}

void Encode(const Client::Adjustment& adjustment, v1::AdjustRequest& message) {
  message.set_client(adjustment.client);
  message.set_policy(adjustment.policy);
  message.set_amount(adjustment.amount);
  EncodeTime(adjustment.time, message);
}

absl::StatusOr<Client::Decision> Decode(const v1::AllowResponse& message) {
  if (message.error().code() != 0) {
    return absl::Status(static_cast<absl::StatusCode>(message.error().code()),
                        message.error().message());
  }
  return DecodeDecision(message.allowed(), message);
}

Client::Decision Decode(const v1::RetryAfterResponse& message) {
  return DecodeDecision(DecodeDuration(message.retry_after()).count() == 0, message);
}

absl::Status MiscountError(size_t requests, int decisions) {
  return absl::InternalError(
      absl::StrCat("the server answered ", requests, " requests with ", decisions, " decisions"));
}

void ApplyFallback(Client::WhenUnreachable choice, absl::StatusOr<Client::Decision>& outcome) {
  if (outcome.ok() || choice == Client::WhenUnreachable::kError) return;
  const absl::Status error = outcome.status();
  if (!absl::IsUnavailable(error) && !absl::IsDeadlineExceeded(error) &&
      !absl::IsResourceExhausted(error)) {
    return;
  }
  const bool allowed = choice == Client::WhenUnreachable::kAllow;
  outcome = Client::Decision{.allowed = allowed,
                             .retry_after = allowed ? std::chrono::seconds(0) : kFallbackWait,
                             .degraded = true,
                             .unreachable = error};
}

}  // namespace sluice::client
