#ifndef SLUICE_CORE_STORE_REDIS_PLACEMENT_H_
#define SLUICE_CORE_STORE_REDIS_PLACEMENT_H_

#include <cstddef>
#include <optional>

#include "core/decision/batch.h"
#include "core/policy/settings_history.h"
#include "core/store/redis/key_layout.h"

namespace sluice::redis {

// Where a check's counter is kept.
struct Place {
  size_t group = 0;
  CounterId id;
  // If an override changes the limit, the key in the same group where 0.1.0 keeps the counter.
  std::optional<CounterId> old_id;
  // When this server took up the client's stored settings, in the store's time.
  Micros since = 0;
};

Place PlaceOf(const Check& check, const SettingsHistory& history, const Keyspace& keyspace);

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_PLACEMENT_H_
