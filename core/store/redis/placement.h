#ifndef SLUICE_CORE_STORE_REDIS_PLACEMENT_H_
#define SLUICE_CORE_STORE_REDIS_PLACEMENT_H_

#include <cstddef>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/base/fingerprint.h"
#include "core/decision/batch.h"
#include "core/policy/settings_history.h"
#include "core/store/redis/key_layout.h"

namespace sluice::redis {

// Where a cluster has a policy's per-client counters. The values are stored.
enum class Placement : char {
  kSpread = '0',    // By client, so that charging one under several such policies is one call.
  kTogether = '1',  // With the policy's service-wide counters, so that its requests are one call.
};

// The placement that suits a policy as it is now. It keeps the one that it had first, or a change
// to its limits would lose its clients' usage.
inline Placement SuitablePlacement(const Policy& policy) {
  return policy.has_service_limit() ? Placement::kTogether : Placement::kSpread;
}

// What servers must agree on to find the same keys, and learn from Redis.
struct Keyspace {
  bool is_cluster = false;
  FingerprintKey secret{};
  absl::flat_hash_map<uint64_t, Placement> placements;  // By the StableId of a policy's name.
};

// The fingerprint that picks a client's group. A range narrower than `ip_prefix` goes with its
// prefix.
uint64_t PrefixFingerprint(const Policy& policy, absl::string_view client,
                           const FingerprintKey& key);
// The policy of a check whose group the keyspace cannot tell yet, or null.
const Policy* UnplacedPolicy(const Check& check, const Keyspace& keyspace);
// On a cluster, the keyspace must have the placement of a per-client limit's policy.
size_t GroupOf(const LimitName& limit, uint64_t prefix_fingerprint, const Keyspace& keyspace);

// Where a check's counter is kept.
struct Place {
  size_t group = 0;
  CounterId id;
  // If an override changes the limit, the key in the same group where 0.1.0 keeps the counter.
  std::optional<CounterId> old_id;
  // When this server took up the client's stored settings, in the store's time. It is negated if
  // the server started with them.
  Micros since = 0;
};

Place PlaceOf(const Check& check, const SettingsHistory& history, const Keyspace& keyspace);

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_PLACEMENT_H_
