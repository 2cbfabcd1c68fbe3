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

std::unique_ptr<Store> InMemory() { return std::make_unique<MemoryStore>(MemoryOptions{}); }
void ForgetIdle(Store& store) { static_cast<MemoryStore&>(store).ForgetIdle(); }

// A disk store that is killed and started again between calls, now and then after a snapshot.
class Restarting final : public Store {
 public:
  bool uses_caller_time() const override { return true; }
  StoreStatus status() const override { return store_->status(); }

  bool Decide(Batch& batch, const Done& done) override {
    const std::lock_guard lock(mutex_);
    if (++calls_ < 100 || calls_ % 100 == 0) {
      EXPECT_TRUE(calls_ % 7 != 0 || store_->Compact().ok());
      disk_ = disk_->Copy();
      store_ = OpenOn(disk_).value();
      store_->ApplyPolicies(policies_,
                            [](absl::FunctionRef<void()> switch_store) { switch_store(); });
    }
    return store_->Decide(batch, done);
  }

  void ApplyPolicies(const std::shared_ptr<const PolicySet>& policies,
                     SwitchOver switch_over) override {
    store_->ApplyPolicies(policies_ = policies, switch_over);
  }

 private:
  std::mutex mutex_;
  int calls_ = 0;
  std::shared_ptr<const PolicySet> policies_;
  std::shared_ptr<FakeDisk> disk_ = std::make_shared<FakeDisk>();
  std::unique_ptr<DiskStore> store_ = OpenOn(disk_).value();
};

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
SLUICE_TEST_STORE(
    DiskRestarting, .make = [] { return std::make_unique<Restarting>(); }, .seeds = 10);
SLUICE_TEST_STORE(Redis, .make = InRedis<RedisServer>, .seeds = 30);
SLUICE_TEST_STORE(RedisCluster, .make = InRedis<RedisCluster>, .seeds = 15);

}  // namespace
}  // namespace sluice::testing
