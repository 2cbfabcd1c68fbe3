#include "tests/support/engine/redis_store.h"

#include <stdexcept>
#include <utility>

#include "core/store/redis/redis_store.h"
#include "tests/support/process.h"

namespace sluice::testing {

RedisOptions PatientOptions(const std::string& url) {
  RedisOptions options{.timeout = 20 * kSecond, .secret_wait = 0, .caller_clock = true};
  const absl::Status status = options.SetUrl(url);
  if (!status.ok()) throw std::invalid_argument(status.ToString());
  return options;
}

std::unique_ptr<Store> ReadyStore(const RedisOptions& options) {
  absl::StatusOr<std::unique_ptr<Store>> store = OpenRedisStore(options);
  if (!store.ok()) throw std::invalid_argument(store.status().ToString());
  if (!Eventually([&] { return (*store)->status().ready; })) {
    throw std::runtime_error((*store)->status().problem);
  }
  return *std::move(store);
}

}  // namespace sluice::testing
