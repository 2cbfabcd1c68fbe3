#include "core/envoy/request_mapper.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"

namespace sluice::envoy {
namespace {

constexpr size_t kMaxDescriptors = kMaxBatch;

// For a window on the clock, until it ends, even if it is empty. For any other algorithm, until a
// refused cost would pass, or else until the counter is as new.
Micros UntilReset(const LimitStatus& status, Micros now) {
  if (const std::optional<Micros> boundary = status.algorithm->UntilBoundary(now)) return *boundary;
  if (status.retry_after == kCentury) return status.algorithm->settings().window;
  return status.retry_after > 0 ? status.retry_after : status.reset_after;
}

}  // namespace

absl::Status RequestMapper::Prepare(const RuleSet& rules, const Query& query, Batch& batch) {
  if (query.domain.empty()) {
    return absl::InvalidArgumentError("domain: rate limit domain must not be empty");
  }
  if (query.descriptors.empty()) {
    return absl::InvalidArgumentError("descriptors: rate limit descriptor list must not be empty");
  }
  if (query.descriptors.size() > kMaxDescriptors) {
    return absl::InvalidArgumentError(
        absl::StrCat("descriptors: a request holds at most ", kMaxDescriptors));
  }
  first_request_ = batch.size();
  matches_.assign(query.descriptors.size(), Match());
  const Domain* domain = rules.Find(query.domain);
  if (domain == nullptr) return absl::OkStatus();
  for (size_t i = 0; i < matches_.size(); ++i) {
    const absl::Status found = Find(*domain, query.descriptors[i], matches_[i]);
    if (found.ok()) continue;
    return absl::InvalidArgumentError(absl::StrCat("descriptors[", i, "].", found.message()));
  }
  DropReplaced();
  // Refunds go apart and first: they always pass, even on a counter that stays overdrawn.
  SLUICE_RETURN_IF_ERROR(AddCharges(query, Action::kAdjust, batch));
  return AddCharges(query, Action::kAllow, batch);
}

absl::Status RequestMapper::Find(const Domain& domain, const Descriptor& descriptor, Match& match) {
  match.is_refund = descriptor.is_negative_hits;
  if (const std::optional<RequestedLimit>& limit = descriptor.limit) {
    if (limit->unit < 1 || limit->unit > static_cast<int>(kUnits.size())) {
      return absl::InvalidArgumentError("limit.unit: it is unknown; name one, such as MINUTE");
    }
    match.rule = &domain.request_rules[limit->unit - 1];
    match.requested_limit = limit->requests_per_unit;
    for (const Entry& entry : descriptor.entries) AppendToPath(entry, match.client);
  } else {
    match.rule = domain.Match(descriptor.entries, match.client);
  }
  FitAsClient(match.client);
  return absl::OkStatus();
}

void RequestMapper::DropReplaced() {
  absl::flat_hash_set<absl::string_view> replaced;
  for (const Match& match : matches_) {
    if (match.rule == nullptr) continue;
    replaced.insert(match.rule->replaces.begin(), match.rule->replaces.end());
  }
  if (replaced.empty()) return;
  for (Match& match : matches_) {
    if (match.counts() && replaced.contains(match.rule->name)) match.rule = nullptr;
  }
}

absl::Status RequestMapper::AddCharges(const Query& query, Action action, Batch& batch) {
  size_t charges = 0;
  for (size_t i = 0; i < matches_.size(); ++i) {
    Match& match = matches_[i];
    if (!match.counts() || match.is_refund != (action == Action::kAdjust)) continue;
    if (charges == kMaxCharges) {
      return absl::InvalidArgumentError(
          absl::StrCat("descriptors: at most ", kMaxCharges, " in a request may have a limit"));
    }
    if (charges == 0) batch.Add(action).detail = true;
    match.request = batch.size() - 1 - first_request_;
    match.charge = charges++;

    const std::optional<uint64_t>& own_cost = query.descriptors[i].hits_addend;
    const auto cost = static_cast<int64_t>(
        std::min<uint64_t>(own_cost.value_or(std::max(query.hits_addend, 1U)), kMaxAmount));
    // Envoy reports a cost that it learns from a response in an ordinary call, and throws the
    // reply away. A stated cost may be one of those, so it is recorded whatever the verdict.
    batch.AddCharge({.policy = match.rule->policy,
                     .client = match.client,
                     .cost = match.is_refund ? -cost : cost,
                     .incurred = own_cost.has_value() || query.hits_addend > 1,
                     .alternative = match.rule->quota_mode,
                     .limit = match.requested_limit});
  }
  return absl::OkStatus();
}

absl::StatusOr<Verdict> RequestMapper::Conclude(absl::Span<const Decision> decisions) const {
  Verdict verdict;
  for (const Match& match : matches_) {
    if (!match.counts()) {
      verdict.statuses.push_back({.remaining = match.rule != nullptr ? UINT32_MAX : 0});
      continue;
    }
    const Decision& decision = decisions[match.request];
    SLUICE_RETURN_IF_ERROR(decision.error);
    verdict.over_limit |= !match.is_refund && !decision.allowed;
    verdict.statuses.push_back(StatusOf(match, decision));
  }
  return verdict;
}

DescriptorStatus RequestMapper::StatusOf(const Match& match, const Decision& decision) {
  for (const LimitStatus& status : decision.limits) {
    if ((status.charges >> match.charge & 1) == 0) continue;
    const bool lacks_room = status.retry_after > 0 && !match.is_refund;
    const int64_t remaining = lacks_room ? 0 : std::min<int64_t>(status.remaining, UINT32_MAX);
    return {.over_limit = lacks_room && !status.limit->shadow,
            .rule = match.rule,
            .requests_per_unit = static_cast<uint32_t>(status.algorithm->settings().limit),
            .remaining = static_cast<uint32_t>(remaining),
            .seconds_until_reset = SecondsUp(UntilReset(status, decision.time))};
  }
  return {};
}

}  // namespace sluice::envoy
