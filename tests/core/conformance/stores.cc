#include "tests/core/conformance/stores.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "core/store/memory/memory_store.h"
#include "tests/support/engine/redis_store.h"
#include "tests/support/redis.h"

// Runs every suite on a store. `--gtest_filter='Memory*'` selects the stores by name.
#define SLUICE_TEST_STORE(name, ...)                                                           \
  INSTANTIATE_TEST_SUITE_P(name, Conformance, ::testing::Values(StoreUnderTest{__VA_ARGS__})); \
  INSTANTIATE_TEST_SUITE_P(name, Property, ::testing::Values(StoreUnderTest{__VA_ARGS__}));    \
  INSTANTIATE_TEST_SUITE_P(name, SlowProperty, ::testing::Values(StoreUnderTest{__VA_ARGS__}))

namespace sluice::testing {
namespace {

std::unique_ptr<Store> InMemory() { return std::make_unique<MemoryStore>(MemoryOptions{}); }
void ForgetIdle(Store& store) { static_cast<MemoryStore&>(store).ForgetIdle(); }

// Servers start once for the whole run, and each store has keys of its own.
template <typename Servers>
std::unique_ptr<Store> InRedis() {
  static const Servers servers;
  static int stores = 0;
  RedisOptions options = PatientOptions(servers.url());
  options.prefix = std::to_string(++stores) + ":";
  return ReadyStore(options);
}

SLUICE_TEST_STORE(Memory, .make = InMemory, .seeds = 150);
SLUICE_TEST_STORE(MemoryForgettingEagerly, .make = InMemory, .after_call = ForgetIdle, .seeds = 30);
SLUICE_TEST_STORE(Redis, .make = InRedis<RedisServer>, .seeds = 30);
SLUICE_TEST_STORE(RedisCluster, .make = InRedis<RedisCluster>, .seeds = 15);

}  // namespace
}  // namespace sluice::testing
