// The suites that every store must pass. stores.cc runs them on each.

#ifndef SLUICE_TESTS_CORE_CONFORMANCE_STORES_H_
#define SLUICE_TESTS_CORE_CONFORMANCE_STORES_H_

#include <gtest/gtest.h>

#include <functional>
#include <ostream>
#include <utility>
#include <vector>

#include "core/policy/spec.h"
#include "tests/support/engine/driver.h"

namespace sluice::testing {

struct StoreUnderTest {
  // A limiter on an empty store, with the caller's clock.
  std::function<Driver(const std::vector<PolicySpec>&)> start;
  // How many seeds each property gets.
  int seeds = 0;

  friend void PrintTo(const StoreUnderTest& /*store*/, std::ostream* out) { *out << "store"; }
};

class StoreSuite : public ::testing::TestWithParam<StoreUnderTest> {
 protected:
  static Driver Start(const std::vector<PolicySpec>& policies) {
    return GetParam().start(policies);
  }
  static Driver StartDefault(std::vector<LimitSpec> limits) {
    return Start(DefaultPolicy(std::move(limits)));
  }
  // One per-client limit, named "only".
  static std::vector<PolicySpec> Only(const Settings& settings) {
    return DefaultPolicy({{"only", settings}});
  }
};

// Worked cases.
class Conformance : public StoreSuite {};
// Seeded random settings and calls.
class Property : public StoreSuite {};
class SlowProperty : public StoreSuite {};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CORE_CONFORMANCE_STORES_H_
