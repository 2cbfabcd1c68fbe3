#ifndef SLUICE_TESTS_SUPPORT_ENGINE_REDIS_STORE_H_
#define SLUICE_TESTS_SUPPORT_ENGINE_REDIS_STORE_H_

#include <memory>
#include <string>

#include "core/store/redis/options.h"
#include "core/store/store.h"

namespace sluice::testing {

// On the caller's clock, with a timeout that a busy machine does not reach, and no wait for a
// secret.
RedisOptions PatientOptions(const std::string& url);

// The store is ready when it is returned. Throws if it never is.
std::unique_ptr<Store> ReadyStore(const RedisOptions& options);

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_ENGINE_REDIS_STORE_H_
