#ifndef SLUICE_CORE_STORE_REDIS_REDIS_STORE_H_
#define SLUICE_CORE_STORE_REDIS_REDIS_STORE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "core/store/redis/options.h"
#include "core/store/store.h"

namespace sluice {

// A store that keeps the counters in Redis or Valkey, on one server, under Sentinels or on a
// cluster, where any number of limiters share them. It talks to Redis on a thread of its own.
//
// Fails only for bad options. It waits a moment for Redis's first answer, and if none comes it
// returns a store that is not ready and keeps trying.
absl::StatusOr<std::unique_ptr<Store>> OpenRedisStore(const RedisOptions& options);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_REDIS_REDIS_STORE_H_
