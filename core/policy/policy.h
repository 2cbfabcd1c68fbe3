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
  std::atomic<int64_t> allowed = 0;
  std::atomic<int64_t> refused = 0;
  std::atomic<int64_t> degraded = 0;        // Policies only.
  std::atomic<int64_t> shadow_refused = 0;  // Limits only.
};

// Stands for one entry of an override's `clients`, and stays the same across reloads and restarts.
// State belongs to a policy's name, a limit's name, a tag and a client.
using OverrideTag = uint64_t;
inline constexpr OverrideTag kNoOverride = 0;

class Policy;

struct Limit {
  const Policy* policy = nullptr;
  std::string name;
  Scope scope = Scope::kClient;
  bool shadow = false;
  AlgorithmPtr algorithm;
  // The rule for each override entry that gives this limit other settings.
  absl::flat_hash_map<OverrideTag, AlgorithmPtr> overridden;
  // This limit's place among all the limits of its PolicySet.
  size_t index = 0;
  std::shared_ptr<Counts> counts;

  // The limit in plain words, such as "for each client, at most 100 in any 1m".
  std::string Describe() const;
};

// One policy of a PolicySet. Immutable but for its counts.
class Policy {
 public:
  // How an override changes the policy for one entry of its `clients`.
  struct Override {
    OverrideTag tag;
    // For each limit: the rule to apply, which may be the limit's own, or null for `unlimited`.
    const Algorithm* const* algorithms;
    size_t place;  // Among the policy's overrides.
  };

  const std::string& name() const { return name_; }
  const std::vector<Limit>& limits() const { return limits_; }
  const std::optional<IpPrefix>& ip_prefix() const { return ip_prefix_; }
  OnStoreError on_store_error() const { return on_store_error_; }
  bool implicit() const { return implicit_; }
  bool has_client_limit() const { return has_client_limit_; }
  size_t override_count() const { return override_count_; }
  Counts& counts() const { return *counts_; }

  // The first override that lists the client, or null. The second form is for `ip_prefix`.
  const Override* FindOverride(absl::string_view client) const {
    if (overrides_.empty()) return nullptr;
    const auto found = overrides_.find(client);
    return found == overrides_.end() ? nullptr : &found->second;
  }
  const Override* FindOverride(const Network& address) const;

  // Every entry of every override, by name, or by Network::bytes() under `ip_prefix`.
  const absl::flat_hash_map<std::string, Override>& overrides() const { return overrides_; }

  // Whether a client may match several of those entries.
  bool overrides_may_overlap() const { return range_lengths_.size() > 1; }

  // The client that an address counts as, under `ip_prefix`.
  Network ClientOf(const Network& address) const {
    return address.Prefix(address.is_v4() ? Network::kV4Offset + ip_prefix_->v4 : ip_prefix_->v6);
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
  std::shared_ptr<Counts> counts_;

  size_t override_count_ = 0;
  absl::flat_hash_map<std::string, Override> overrides_;
  // What Override::algorithms points at. Equal rows are one, which then stays in the cache.
  absl::node_hash_set<std::vector<const Algorithm*>> override_rows_;
  std::vector<int> range_lengths_;
};

// All the policies in force. Immutable, and so thread-safe, once a Limiter has it.
class PolicySet {
 public:
  // An error names the policy, the limit and the setting.
  static absl::StatusOr<std::unique_ptr<PolicySet>> Create(const std::vector<PolicySpec>& specs);

  // Null if there is no such policy. An empty name means "default".
  const Policy* Find(absl::string_view name) const {
    if (name.empty()) return default_;
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

  const std::vector<std::unique_ptr<Policy>>& policies() const { return policies_; }
  // Every limit of every policy, by Limit::index.
  const std::vector<const Limit*>& limits() const { return limits_; }

  // Continues the counts of the policies and limits that have the same names in `previous`.
  void ContinueCounts(const PolicySet& previous);

 private:
  std::vector<std::unique_ptr<Policy>> policies_;
  std::vector<const Limit*> limits_;
  absl::flat_hash_map<absl::string_view, const Policy*> by_name_;
  const Policy* default_ = nullptr;
};

}  // namespace sluice

#endif  // SLUICE_CORE_POLICY_POLICY_H_
