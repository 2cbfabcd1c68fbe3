// The suites that every store must pass. stores.cc runs them on each.

#ifndef SLUICE_TESTS_CORE_CONFORMANCE_STORES_H_
#define SLUICE_TESTS_CORE_CONFORMANCE_STORES_H_

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <ostream>
#include <utility>
#include <vector>

#include "core/policy/spec.h"
#include "core/store/store.h"
#include "tests/support/engine/driver.h"

namespace sluice::testing {

struct StoreUnderTest {
  // An empty store on the caller's clock.
  std::function<std::unique_ptr<Store>()> make;
  // Runs after each batch, if it is set.
  std::function<void(Store&)> after_call;
  // How many seeds each property gets.
  int seeds = 0;

  friend void PrintTo(const StoreUnderTest& /*store*/, std::ostream* out) { *out << "store"; }
};

class StoreSuite : public ::testing::TestWithParam<StoreUnderTest> {
 protected:
  static Driver Start(const std::vector<PolicySpec>& policies) {
    return {policies, GetParam().make(), GetParam().after_call};
  }
  static Driver StartDefault(std::vector<LimitSpec> limits) {
    return Start(DefaultPolicy(std::move(limits)));
  }
  // One per-client limit, named "only".
  static std::vector<PolicySpec> Only(const Settings& settings) {
    return DefaultPolicy({{"only", settings}});
  }
  // Each algorithm, set to pass `limit` at one instant and nothing more for minutes.
  static std::vector<Settings> EveryAlgorithm(int64_t limit) {
    return {Bucket(limit, kHour), BucketAtRate(limit, 7, kDay), Sliding(limit, kDay),
            Fixed(limit, kDay),   Fixed(limit, kDay, true),     Exponential(limit, kDay)};
  }
};

// Worked cases.
class Conformance : public StoreSuite {};
// Seeded random settings and calls.
class Property : public StoreSuite {};
class SlowProperty : public StoreSuite {};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CORE_CONFORMANCE_STORES_H_
