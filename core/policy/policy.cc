#include "core/policy/policy.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/fingerprint.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

absl::Status ErrorIn(absl::string_view kind, absl::string_view name, absl::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat(kind, " ", Quoted(name), ": ", message));
}

}  // namespace

// Fills in one Policy from its spec.
class PolicyBuilder {
 public:
  explicit PolicyBuilder(Policy& policy) : policy_(policy) {}

  absl::Status Build(const PolicySpec& spec) {
    policy_.name_ = spec.name;
    policy_.ip_prefix_ = spec.ip_prefix;
    policy_.on_store_error_ = spec.on_store_error;
    policy_.implicit_ = spec.implicit;
    policy_.counts_ = std::make_shared<Counts>();
    if (const auto& prefix = spec.ip_prefix;
        prefix && (prefix->v4 < 0 || prefix->v4 > 32 || prefix->v6 < 0 || prefix->v6 > 128)) {
      return absl::InvalidArgumentError("ip_prefix takes v4 from 0 to 32, and v6 from 0 to 128");
    }
    for (const LimitSpec& limit : spec.limits) SLUICE_RETURN_IF_ERROR(AddLimit(limit));
    for (const OverrideSpec& entry : spec.overrides) SLUICE_RETURN_IF_ERROR(AddOverride(entry));
    return absl::OkStatus();
  }

 private:
  absl::Status AddLimit(const LimitSpec& spec) {
    if (!places_.emplace(spec.name, policy_.limits_.size()).second) {
      return ErrorIn("limit", spec.name, "it is named twice");
    }
    absl::StatusOr<AlgorithmPtr> algorithm = MakeAlgorithm(spec.settings);
    if (!algorithm.ok()) return ErrorIn("limit", spec.name, algorithm.status().message());
    policy_.limits_.push_back({.policy = &policy_,
                               .name = spec.name,
                               .id = LimitName::Of(spec.scope, policy_.name_, spec.name).id,
                               .scope = spec.scope,
                               .shadow = spec.shadow,
                               .index = static_cast<uint32_t>(policy_.limits_.size()),
                               .algorithm = *std::move(algorithm),
                               .counts = std::make_shared<Counts>()});
    (spec.scope == Scope::kClient ? policy_.has_client_limit_ : policy_.has_service_limit_) = true;
    return absl::OkStatus();
  }

  absl::Status AddOverride(const OverrideSpec& spec) {
    std::vector<const Algorithm*> row(policy_.limits_.size());
    for (size_t i = 0; i < row.size(); ++i) row[i] = policy_.limits_[i].algorithm.get();

    for (const OverrideSpec::Change& change : spec.changes) {
      const auto place = places_.find(change.limit);
      if (place == places_.end()) {
        return ErrorIn("limit", change.limit, "an override changes it, but the policy lacks it");
      }
      row[place->second] = nullptr;
      if (!change.settings) continue;
      SLUICE_ASSIGN_OR_RETURN(
          row[place->second],
          OverridingAlgorithm(policy_.limits_[place->second], *change.settings));
    }

    const Policy::Override entry = {
        .algorithms = policy_.override_rows_.insert(std::move(row)).first->data(),
        .place = policy_.override_count_++};
    for (const std::string& client : spec.clients) SLUICE_RETURN_IF_ERROR(AddClient(client, entry));
    return absl::OkStatus();
  }

  // Overrides with equal settings share one object, and so one row.
  absl::StatusOr<const Algorithm*> OverridingAlgorithm(const Limit& limit,
                                                       const Settings& settings) {
    if (limit.scope == Scope::kService) {
      return ErrorIn("limit", limit.name,
                     "it has one counter for the service, so an override can only lift it, with "
                     "`unlimited`");
    }
    const Algorithm*& shared = overriding_[settings];
    if (shared != nullptr) return shared;
    absl::StatusOr<AlgorithmPtr> algorithm = MakeAlgorithm(settings);
    if (!algorithm.ok()) return ErrorIn("limit", limit.name, algorithm.status().message());
    return shared = policy_.override_algorithms_.emplace_back(*std::move(algorithm)).get();
  }

  absl::Status AddClient(const std::string& client, Policy::Override entry) {
    if (!policy_.ip_prefix_) {
      policy_.overrides_.try_emplace(client, entry);
      return absl::OkStatus();
    }
    const std::optional<Network> range = Network::ParseRange(client);
    if (!range) return ErrorIn("client", client, "ip_prefix needs an address or a CIDR range");
    entry.bits = range->bits();
    auto& lengths = policy_.range_lengths_;
    if (std::find(lengths.begin(), lengths.end(), entry.bits) == lengths.end()) {
      lengths.push_back(entry.bits);
    }
    policy_.overrides_.try_emplace(range->bytes(), entry);
    return absl::OkStatus();
  }

  Policy& policy_;
  absl::flat_hash_map<std::string, size_t> places_;
  absl::flat_hash_map<Settings, const Algorithm*> overriding_;
};

// The id is part of the stored formats.
LimitName LimitName::Of(Scope scope, absl::string_view policy, absl::string_view limit) {
  const std::string whole =
      absl::StrCat(static_cast<int>(scope), " ", policy.size(), " ", policy, limit);
  return {StableId(whole), scope, policy, limit};
}

std::string LimitName::ToString() const {
  return absl::StrCat("limit ", Quoted(limit), " of policy ", Quoted(policy));
}

std::string Limit::Describe() const {
  return absl::StrCat(scope == Scope::kClient ? "for each client, " : "for the whole service, ",
                      algorithm->Describe(), shadow ? " (shadow: it only reports)" : "");
}

const Policy::Override* Policy::FindOverride(const Network& network) const {
  const Override* first = nullptr;
  for (const int bits : range_lengths_) {
    if (!network.HasPrefix(bits)) continue;
    const Override* match = FindOverride(network.Prefix(bits).bytes());
    if (match == nullptr) continue;
    if (first == nullptr ||
        std::pair(match->place, -bits) < std::pair(first->place, -first->bits)) {
      first = match;
    }
  }
  return first;
}

Network Policy::ClientOf(const Network& address, const Override* its_override) const {
  assert(ip_prefix_.has_value());
  const IpPrefix prefix = ip_prefix_.value_or(IpPrefix{});
  const int bits = address.is_v4() ? Network::kV4Offset + prefix.v4 : prefix.v6;
  return address.Prefix(its_override != nullptr ? std::max(bits, its_override->bits) : bits);
}

absl::StatusOr<std::unique_ptr<PolicySet>> PolicySet::Create(
    const std::vector<PolicySpec>& specs, std::shared_ptr<const envoy::RuleSet> envoy_rules) {
  auto set = std::make_unique<PolicySet>();
  set->envoy_rules_ = std::move(envoy_rules);
  for (const PolicySpec& spec : specs) {
    Policy& policy = *set->policies_.emplace_back(std::make_unique<Policy>());
    const absl::Status built = PolicyBuilder(policy).Build(spec);
    if (!built.ok()) return ErrorIn("policy", spec.name, built.message());
    if (!set->by_name_.emplace(policy.name(), &policy).second) {
      return ErrorIn("policy", spec.name, "it is named twice");
    }
  }
  set->default_ = set->Find(kDefaultPolicy);
  return set;
}

const Limit* PolicySet::Find(const LimitName& name) const {
  const Policy* policy = Find(name.policy);
  if (policy == nullptr) return nullptr;
  for (const Limit& limit : policy->limits()) {
    if (limit.id == name.id) return &limit;
  }
  return nullptr;
}

std::vector<LimitName> PolicySet::LimitNames() const {
  std::vector<LimitName> names;
  for (const std::unique_ptr<Policy>& policy : policies_) {
    for (const Limit& limit : policy->limits()) names.push_back(limit.full_name());
  }
  return names;
}

void PolicySet::ContinueCounts(const PolicySet& previous) {
  for (const std::unique_ptr<Policy>& policy : policies_) {
    const Policy* old = previous.Find(policy->name());
    if (old == nullptr) continue;
    policy->counts_ = old->counts_;
    for (Limit& limit : policy->limits_) {
      for (const Limit& old_limit : old->limits()) {
        if (old_limit.name == limit.name) limit.counts = old_limit.counts;
      }
    }
  }
}

}  // namespace sluice
