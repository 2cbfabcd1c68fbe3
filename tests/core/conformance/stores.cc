#include "tests/core/conformance/stores.h"

#include <gtest/gtest.h>

#include <memory>

#include "core/store/memory/memory_store.h"

// Runs every suite on a store. `--gtest_filter='Memory*'` selects the stores by name.
#define SLUICE_TEST_STORE(name, ...)                                                           \
  INSTANTIATE_TEST_SUITE_P(name, Conformance, ::testing::Values(StoreUnderTest{__VA_ARGS__})); \
  INSTANTIATE_TEST_SUITE_P(name, Property, ::testing::Values(StoreUnderTest{__VA_ARGS__}));    \
  INSTANTIATE_TEST_SUITE_P(name, SlowProperty, ::testing::Values(StoreUnderTest{__VA_ARGS__}))

namespace sluice::testing {
namespace {

std::unique_ptr<Store> InMemory() { return std::make_unique<MemoryStore>(MemoryOptions{}); }
void ForgetIdle(Store& store) { static_cast<MemoryStore&>(store).ForgetIdle(); }

SLUICE_TEST_STORE(Memory, .make = InMemory, .seeds = 150);
SLUICE_TEST_STORE(MemoryForgettingEagerly, .make = InMemory, .after_call = ForgetIdle, .seeds = 30);

}  // namespace
}  // namespace sluice::testing
