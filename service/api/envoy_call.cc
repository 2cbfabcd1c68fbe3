#include "service/api/envoy_call.h"

#include <algorithm>

#include "core/base/status_macros.h"

namespace sluice {
namespace {

using Response = rls::RateLimitResponse;

envoy::Query QueryOf(const rls::RateLimitRequest& request) {
  envoy::Query query{.domain = request.domain(), .hits_addend = request.hits_addend()};
  for (const auto& sent : request.descriptors()) {
    envoy::Descriptor& descriptor = query.descriptors.emplace_back();
    for (const auto& entry : sent.entries()) {
      descriptor.entries.push_back({entry.key(), entry.value()});
    }
    if (sent.has_limit()) {
      descriptor.limit = {sent.limit().requests_per_unit(), static_cast<int>(sent.limit().unit())};
    }
    if (sent.has_hits_addend()) descriptor.hits_addend = sent.hits_addend().value();
    descriptor.is_negative_hits = sent.is_negative_hits();
  }
  return query;
}

Response::Code CodeOf(bool over_limit) { return over_limit ? Response::OVER_LIMIT : Response::OK; }

void AddStatus(const envoy::DescriptorStatus& status, Response& response) {
  Response::DescriptorStatus& added = *response.add_statuses();
  added.set_code(CodeOf(status.over_limit));
  added.set_limit_remaining(status.remaining);
  if (status.rule == nullptr) return;
  added.mutable_duration_until_reset()->set_seconds(status.seconds_until_reset);
  Response::RateLimit& limit = *added.mutable_current_limit();
  limit.set_requests_per_unit(status.requests_per_unit);
  limit.set_unit(static_cast<Response::RateLimit::Unit>(status.rule->unit->number));
  if (!status.rule->name.empty()) limit.set_name(status.rule->name);
}

}  // namespace

Call::Size EnvoyCall::size() const {
  return {.charges = std::max<size_t>(1, request_.descriptors_size())};
}

absl::Status EnvoyCall::AddRequests(const PolicySet& policies, Batch& batch) {
  return mapper_.Prepare(*policies.envoy_rules(), QueryOf(request_), batch);
}

absl::Status EnvoyCall::Answer(absl::Span<const Decision> decisions) {
  SLUICE_ASSIGN_OR_RETURN(const envoy::Verdict verdict, mapper_.Conclude(decisions));
  response_.set_overall_code(CodeOf(verdict.over_limit && !shadow_mode_));
  for (const envoy::DescriptorStatus& status : verdict.statuses) AddStatus(status, response_);
  return absl::OkStatus();
}

std::optional<MessageCall::Refusal> EnvoyCall::refusal() const {
  return response_.overall_code() == Response::OK ? std::nullopt : std::optional(Refusal{});
}

}  // namespace sluice
