#include "core/policy/policy.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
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
                               .scope = spec.scope,
                               .shadow = spec.shadow,
                               .algorithm = *std::move(algorithm),
                               .counts = std::make_shared<Counts>()});
    policy_.has_client_limit_ |= spec.scope == Scope::kClient;
    return absl::OkStatus();
  }

  absl::Status AddOverride(const OverrideSpec& spec) {
    std::vector<const Algorithm*> row(policy_.limits_.size());
    for (size_t i = 0; i < row.size(); ++i) row[i] = policy_.limits_[i].algorithm.get();

    std::vector<std::pair<Limit*, AlgorithmPtr>> changed;
    for (const OverrideSpec::Change& change : spec.changes) {
      const auto place = places_.find(change.limit);
      if (place == places_.end()) {
        return ErrorIn("limit", change.limit, "an override changes it, but the policy lacks it");
      }
      Limit& limit = policy_.limits_[place->second];
      row[place->second] = nullptr;
      if (!change.settings) continue;
      SLUICE_ASSIGN_OR_RETURN(AlgorithmPtr algorithm, OverridingAlgorithm(limit, *change.settings));
      row[place->second] = algorithm.get();
      changed.emplace_back(&limit, std::move(algorithm));
    }

    Policy::Override entry = {
        .algorithms = policy_.override_rows_.insert(std::move(row)).first->data(),
        .place = policy_.override_count_++};
    for (const std::string& client : spec.clients) {
      SLUICE_ASSIGN_OR_RETURN(std::string key, OverrideKey(client));
      entry.tag = XXH3_64bits(key.data(), key.size()) | 1;  // Never kNoOverride.
      if (!policy_.overrides_.emplace(std::move(key), entry).second) continue;
      for (const auto& [limit, algorithm] : changed)
        limit->overridden.emplace(entry.tag, algorithm);
    }
    return absl::OkStatus();
  }

  // Overrides with equal settings share one object, and so one row.
  absl::StatusOr<AlgorithmPtr> OverridingAlgorithm(const Limit& limit, const Settings& settings) {
    if (limit.scope == Scope::kService) {
      return ErrorIn("limit", limit.name,
                     "it has one counter for the service, so an override can only lift it, with "
                     "`unlimited`");
    }
    AlgorithmPtr& shared = overriding_[settings];
    if (shared != nullptr) return shared;
    absl::StatusOr<AlgorithmPtr> algorithm = MakeAlgorithm(settings);
    if (!algorithm.ok()) return ErrorIn("limit", limit.name, algorithm.status().message());
    return shared = *std::move(algorithm);
  }

  absl::StatusOr<std::string> OverrideKey(const std::string& client) {
    if (!policy_.ip_prefix_) return client;
    const std::optional<Network> range = Network::ParseRange(client);
    if (!range) return ErrorIn("client", client, "ip_prefix needs an address or a CIDR range");
    auto& lengths = policy_.range_lengths_;
    if (std::find(lengths.begin(), lengths.end(), range->bits()) == lengths.end()) {
      lengths.push_back(range->bits());
    }
    return std::string(range->bytes());
  }

  Policy& policy_;
  absl::flat_hash_map<std::string, size_t> places_;
  absl::flat_hash_map<Settings, AlgorithmPtr> overriding_;
};

std::string Limit::Describe() const {
  return absl::StrCat(scope == Scope::kClient ? "for each client, " : "for the whole service, ",
                      algorithm->Describe(), shadow ? " (shadow: it only reports)" : "");
}

const Policy::Override* Policy::FindOverride(const Network& address) const {
  const Override* first = nullptr;
  for (const int bits : range_lengths_) {
    // A short IPv6 range such as ::/0 covers the mapped addresses, but is not meant for them.
    if (address.is_v4() && bits < Network::kV4Offset) continue;
    const Override* match = FindOverride(address.Prefix(bits).bytes());
    if (match != nullptr && (first == nullptr || match->place < first->place)) {
      first = match;
    }
  }
  return first;
}

absl::StatusOr<std::unique_ptr<PolicySet>> PolicySet::Create(const std::vector<PolicySpec>& specs) {
  auto set = std::make_unique<PolicySet>();
  for (const PolicySpec& spec : specs) {
    Policy& policy = *set->policies_.emplace_back(std::make_unique<Policy>());
    const absl::Status built = PolicyBuilder(policy).Build(spec);
    if (!built.ok()) return ErrorIn("policy", spec.name, built.message());
    if (!set->by_name_.emplace(policy.name(), &policy).second) {
      return ErrorIn("policy", spec.name, "it is named twice");
    }
    for (Limit& limit : policy.limits_) {
      limit.index = set->limits_.size();
      set->limits_.push_back(&limit);
    }
  }
  set->default_ = set->Find(kDefaultPolicy);
  return set;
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
