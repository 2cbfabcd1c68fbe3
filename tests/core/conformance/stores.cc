#include "tests/core/conformance/stores.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "core/store/memory/memory_store.h"
#include "tests/support/engine/fake_disk.h"
#include "tests/support/engine/redis_store.h"
#include "tests/support/redis.h"

// Runs every suite on a store. `--gtest_filter='Memory*'` selects the stores by name.
#define SLUICE_TEST_STORE(name, ...)                                                           \
  INSTANTIATE_TEST_SUITE_P(name, Conformance, ::testing::Values(StoreUnderTest{__VA_ARGS__})); \
  INSTANTIATE_TEST_SUITE_P(name, Property, ::testing::Values(StoreUnderTest{__VA_ARGS__}));    \
  INSTANTIATE_TEST_SUITE_P(name, SlowProperty, ::testing::Values(StoreUnderTest{__VA_ARGS__}))

namespace sluice::testing {
namespace {

Driver InMemory(const std::vector<PolicySpec>& policies) {
  return {policies, std::make_unique<MemoryStore>(MemoryOptions{})};
}

Driver ForgettingEagerly(const std::vector<PolicySpec>& policies) {
  const auto forget_idle = [](Store& store) {
    CounterTables& tables = static_cast<MemoryStore&>(store).tables();
    for (size_t shard = 0; shard < kShards; ++shard) tables.ForgetIdle(shard);
  };
  return {policies, std::make_unique<MemoryStore>(MemoryOptions{}), {.after_call = forget_idle}};
}

// The server is killed and started again between most calls, now and then after a snapshot.
Driver Restarting(const std::vector<PolicySpec>& policies) {
  auto first_disk = std::make_shared<FakeDisk>();
  auto restart = [disk = first_disk, calls = 0](Store& store) mutable -> std::unique_ptr<Store> {
    if (++calls % 5 > 2 || (calls > 300 && calls % 100 != 0)) return nullptr;
    EXPECT_TRUE(calls % 7 != 0 || static_cast<DiskStore&>(store).Compact().ok());
    return OpenOn(disk = disk->Copy()).value();
  };
  return {policies, OpenOn(first_disk).value(), {.restart = restart}};
}

// Servers start once for the whole run, and each store has keys of its own.
template <typename Servers>
Driver InRedis(const std::vector<PolicySpec>& policies) {
  static const Servers servers;
  static int stores = 0;
  RedisOptions options = PatientOptions(servers.url());
  options.prefix = std::to_string(++stores) + ":";
  return {policies, ReadyStore(options)};
}

SLUICE_TEST_STORE(Memory, .start = InMemory, .seeds = 150);
SLUICE_TEST_STORE(MemoryForgettingEagerly, .start = ForgettingEagerly, .seeds = 30);
SLUICE_TEST_STORE(DiskRestarting, .start = Restarting, .seeds = 15);
SLUICE_TEST_STORE(Redis, .start = InRedis<RedisServer>, .seeds = 30);
SLUICE_TEST_STORE(RedisCluster, .start = InRedis<RedisCluster>, .seeds = 15);

}  // namespace
}  // namespace sluice::testing
