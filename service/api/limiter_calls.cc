#include "service/api/limiter_calls.h"

namespace sluice {

absl::Status AllowCall::Answer(absl::Span<const Decision> decisions) {
  retry_after_ = decisions[0].retry_after;
  // Only a batch has reason to leave out a wait of 0, which some languages then read as null.
  response_.mutable_retry_after();
  return SingleCall::Answer(decisions);
}

std::optional<MessageCall::Refusal> AllowCall::refusal() const {
  if (response_.allowed()) return std::nullopt;
  return response_.exceeds_capacity() ? Refusal{} : Refusal{retry_after_};
}

google::protobuf::Message& BatchCall::ClearRequest() {
  unreadable_.clear();
  return TypedCall::ClearRequest();
}

absl::Status BatchCall::Parse(absl::string_view bytes) {
  static const auto& requests = *v1::BatchAllowRequest::descriptor()->FindFieldByNumber(
      v1::BatchAllowRequest::kRequestsFieldNumber);
  ClearRequest();
  return ForEachItem(bytes, requests, [this](absl::string_view item) {
    absl::Status parsed = ParseBounded(item, *request_.add_requests());
    if (!parsed.ok()) unreadable_.emplace_back(request_.requests_size() - 1, std::move(parsed));
    return absl::OkStatus();
  });
}

Call::Size BatchCall::size() const {
  Size all;
  for (const v1::AllowRequest& request : request_.requests()) {
    const Size one = SizeOf(request);
    all = {all.charges + one.charges, all.detailed + one.detailed};
  }
  return all;
}

absl::Status BatchCall::AddRequests(const PolicySet& /*policies*/, Batch& batch) {
  auto unreadable = unreadable_.begin();
  for (int i = 0; i < request_.requests_size(); ++i) {
    if (unreadable != unreadable_.end() && unreadable->first == i) {
      batch.Add(Action::kAllow).error = unreadable++->second;
    } else {
      AddRequest(request_.requests(i), batch);
    }
  }
  return absl::OkStatus();
}

absl::Status BatchCall::Answer(absl::Span<const Decision> decisions) {
  for (const Decision& decision : decisions) FillResponse(decision, *response_.add_responses());
  return absl::OkStatus();
}

}  // namespace sluice
