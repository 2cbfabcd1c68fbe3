#ifndef SLUICE_CORE_STORE_REDIS_CATALOG_H_
#define SLUICE_CORE_STORE_REDIS_CATALOG_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/algorithms/algorithm.h"
#include "core/decision/batch.h"
#include "core/policy/policy.h"
#include "core/store/redis/key_layout.h"

namespace sluice::redis {

// The settings that give a stored state its meaning. It is kept with them, and converted when they
// change. rules.lua says what they are for each algorithm.
struct StoredSettings {
  int64_t scale = 0;
  int64_t window = 0;

  static StoredSettings Of(const Settings& settings);
  bool operator==(const StoredSettings&) const = default;
};

// Where a check's counter is kept.
struct Place {
  size_t group = 0;
  CounterId id;
  // When this server took up the limit's numbers, in the store's time.
  Micros since = 0;
};

// What the store knows of each limit of one PolicySet. Immutable.
class Catalog {
 public:
  // `previous` may be null. Settings that differ from its own are in force since `now`.
  Catalog(const PolicySet& policies, const Catalog* previous, Micros now);

  Place PlaceOf(const Check& check, const Keyspace& keyspace) const;

 private:
  struct Entry {
    uint64_t id = 0;
    // A policy with a service-wide limit keeps all its counters in one group, chosen by this, so
    // that its requests take one script call.
    std::optional<uint64_t> home;
  };
  struct SettingsEpoch {
    StoredSettings numbers;
    Micros since = 0;
  };

  std::vector<Entry> entries_;                            // By Limit::index.
  absl::flat_hash_map<uint64_t, SettingsEpoch> tenures_;  // By CounterId::limit.
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CATALOG_H_
