#ifndef SLUICE_CORE_POLICY_POLICY_H_
#define SLUICE_CORE_POLICY_POLICY_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/algorithms/algorithm.h"
#include "core/policy/address.h"
#include "core/policy/spec.h"

namespace sluice {

// What a policy or a limit has decided. It outlives reloads that keep the name.
struct Counts {
  std::atomic<int64_t> allowed = 0;  // Policies only.
  std::atomic<int64_t> refused = 0;
  std::atomic<int64_t> degraded = 0;        // Policies only.
  std::atomic<int64_t> shadow_refused = 0;  // Limits only.
};

class Policy;
class SettingsHistory;
namespace envoy {
class RuleSet;
}

// What names a limit in a store. A counter belongs to a limit, an algorithm and a client.
struct LimitName {
  uint64_t id = 0;  // A stable hash of the rest.
  Scope scope = Scope::kClient;
  absl::string_view policy;
  absl::string_view limit;

  static LimitName Of(Scope scope, absl::string_view policy, absl::string_view limit);
  // As in `limit "monthly" of policy "api"`.
  std::string ToString() const;
};

struct Limit {
  const Policy* policy = nullptr;
  std::string name;
  uint64_t id = 0;  // As in LimitName.
  Scope scope = Scope::kClient;
  bool shadow = false;
  uint32_t index = 0;  // Its place among its policy's limits.
  AlgorithmPtr algorithm;
  std::shared_ptr<Counts> counts;

  LimitName full_name() const;
  // The limit in plain words, such as "for each client, at most 100 in any 1m".
  std::string Describe() const;
};

// One policy of a PolicySet. Immutable but for its counts.
class Policy {
 public:
  // How an override changes the policy for one entry of its `clients`.
  struct Override {
    // For each limit: the rule to apply, which may be the limit's own, or null for `unlimited`.
    const Algorithm* const* algorithms;
    uint32_t place;  // Among the policy's overrides.
    int bits;        // Under `ip_prefix`, those of the entry's range.
  };
  // By name, or by Network::bytes() under `ip_prefix`.
  using Overrides = absl::flat_hash_map<std::string, Override>;

  const std::string& name() const { return name_; }
  const std::vector<Limit>& limits() const { return limits_; }
  const std::optional<IpPrefix>& ip_prefix() const { return ip_prefix_; }
  OnStoreError on_store_error() const { return on_store_error_; }
  bool implicit() const { return implicit_; }
  bool has_client_limit() const { return has_client_limit_; }
  bool has_service_limit() const { return has_service_limit_; }
  size_t override_count() const { return override_count_; }
  Counts& counts() const { return *counts_; }

  // The first override that lists the client, or null. The second form is for `ip_prefix`, and
  // finds the first that lists the whole of an address or a range, by its narrowest entry.
  const Override* FindOverride(absl::string_view client) const {
    if (overrides_.empty()) return nullptr;
    const auto found = overrides_.find(client);
    return found == overrides_.end() ? nullptr : &found->second;
  }
  const Override* FindOverride(const Network& network) const;
  const Overrides& overrides() const { return overrides_; }

  // The client that an address counts as under `ip_prefix`: its prefix, or the range of its
  // override, which may be null, if that is narrower.
  Network ClientOf(const Network& address, const Override* its_override) const;
  Network ClientOf(const Network& address) const {
    return ClientOf(address, FindOverride(address));
  }

 private:
  friend class PolicyBuilder;
  friend class PolicySet;

  std::string name_;
  std::vector<Limit> limits_;
  std::optional<IpPrefix> ip_prefix_;
  OnStoreError on_store_error_ = OnStoreError::kFail;
  bool implicit_ = false;
  bool has_client_limit_ = false;
  bool has_service_limit_ = false;
  uint32_t override_count_ = 0;
  std::shared_ptr<Counts> counts_;

  Overrides overrides_;
  // What Override::algorithms points at. Equal rows are one, which then stays in the cache.
  absl::node_hash_set<std::vector<const Algorithm*>> override_rows_;
  std::vector<AlgorithmPtr> override_algorithms_;
  std::vector<int> range_lengths_;
};

// The whole configuration, from every source, as one snapshot. Immutable, and so thread-safe, once
// a Limiter has it.
class PolicySet {
 public:
  // `specs` include the policies of `envoy_rules`, which may be null. An error names the policy,
  // the limit and the setting.
  static absl::StatusOr<std::unique_ptr<PolicySet>> Create(
      const std::vector<PolicySpec>& specs,
      std::shared_ptr<const envoy::RuleSet> envoy_rules = nullptr);

  // Null if there is no such policy. An empty name means "default".
  const Policy* Find(absl::string_view name) const {
    if (name.empty()) return default_;
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }
  // Null if there is no such limit.
  const Limit* Find(const LimitName& name) const;

  const std::vector<std::unique_ptr<Policy>>& policies() const { return policies_; }
  std::vector<LimitName> LimitNames() const;
  const envoy::RuleSet* envoy_rules() const { return envoy_rules_.get(); }
  // Needs a Limiter to have put the set in force.
  const SettingsHistory& history() const { return *history_; }

 private:
  friend class Limiter;

  // Continues the counts of the policies and limits that have the same names in `previous`.
  void ContinueCounts(const PolicySet& previous);

  std::vector<std::unique_ptr<Policy>> policies_;
  absl::flat_hash_map<absl::string_view, const Policy*> by_name_;
  const Policy* default_ = nullptr;
  std::shared_ptr<const envoy::RuleSet> envoy_rules_;
  std::shared_ptr<const SettingsHistory> history_;
};

inline LimitName Limit::full_name() const { return {id, scope, policy->name(), name}; }

}  // namespace sluice

#endif  // SLUICE_CORE_POLICY_POLICY_H_
