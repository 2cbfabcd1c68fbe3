#include "service/envoy/envoy_handler.h"

#include <memory>
#include <utility>

#include "core/base/status_macros.h"
#include "core/envoy/request_mapper.h"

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

// What one call keeps until it is decided.
struct EnvoyCall {
  Response& response;
  Batch& batch;
  Reply reply;
  bool shadow_mode;
  envoy::RequestMapper mapper;
  absl::Status invalid;

  absl::Status FillResponse() {
    SLUICE_ASSIGN_OR_RETURN(const envoy::Verdict verdict, mapper.Conclude(batch));
    response.set_overall_code(CodeOf(verdict.over_limit && !shadow_mode));
    for (const envoy::DescriptorStatus& status : verdict.statuses) AddStatus(status, response);
    return absl::OkStatus();
  }
};

}  // namespace

void EnvoyHandler::ShouldRateLimit(const rls::RateLimitRequest& request, Response& response,
                                   Batch& batch, Reply reply) const {
  const auto call =
      std::make_shared<EnvoyCall>(EnvoyCall{response, batch, std::move(reply), shadow_mode_});
  const envoy::Query query = QueryOf(request);
  const auto match = [&](const PolicySet& policies) {
    call->invalid = call->mapper.Prepare(*policies.envoy_rules(), query, batch);
    if (call->invalid.ok()) return;
    ++handler_.metrics().invalid_requests;
    batch.Clear();
  };
  handler_.Decide(batch, match, [call] {
    call->reply(call->invalid.ok() ? call->FillResponse() : call->invalid);
  });
}

}  // namespace sluice
