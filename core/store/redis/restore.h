#ifndef SLUICE_CORE_STORE_REDIS_RESTORE_H_
#define SLUICE_CORE_STORE_REDIS_RESTORE_H_

#include "absl/status/status.h"
#include "core/base/fingerprint.h"
#include "core/policy/policy.h"
#include "core/store/memory/counter_tables.h"
#include "core/store/redis/options.h"

namespace sluice {

// Writes counters, whose fingerprints were made with `secret`, to a Redis that no server has used
// with this prefix. No server will use it until this has succeeded, and it may be run again until
// then. `policies` are those that the servers will have.
absl::Status RestoreIntoRedis(const RedisOptions& options, CounterTables& counters,
                              const FingerprintKey& secret, const PolicySet& policies);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_REDIS_RESTORE_H_
