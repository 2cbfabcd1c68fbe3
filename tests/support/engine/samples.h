#ifndef SLUICE_TESTS_SUPPORT_ENGINE_SAMPLES_H_
#define SLUICE_TESTS_SUPPORT_ENGINE_SAMPLES_H_

// tests/core/store/samples/ holds state as released servers wrote it, on the caller's clock. It
// must never be made again: every release has to open it, whole.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/config/policy_file.h"
#include "tests/support/engine/driver.h"

namespace sluice::testing {

inline std::string SamplePath(const std::string& name) {
  return SLUICE_SOURCE_DIR "/tests/core/store/samples/" + name;
}

// format_1/ was left under these policies by:
//
//   at 0 s   ana spent 3, and partner 40
//   at 1 s   a snapshot; then ana spent 2, bo spent 5 and was reset, and cy spent 5 and got 4 back
//   at 2 s   with no memory to spare, di spent 6 in shared counters
inline std::vector<PolicySpec> FirstSamplePolicies() {
  std::vector<PolicySpec> policies = DefaultPolicy({{"even", Bucket(100, kHour)},
                                                    {"uneven", BucketAtRate(100, 7, kDay)},
                                                    {"log", Sliding(100, kMinute)},
                                                    {"fixed", Fixed(100, kDay, true)},
                                                    {"smooth", Exponential(100, kDay)},
                                                    ServiceWindow(1000, kHour)});
  policies[0].overrides = {{{"partner"}, {{"even", Fixed(500, kHour)}}}};
  return policies;
}

// The others were left under these by:
//
//   at 0 s       with `crowd` refilling every 100 s, each of c0 to c99 spent 1 + its number % 7
//   until 39 s   acme spent 20 of `quota` each second
//   at 50 s      ana spent 900 of `quota`; 10.1.1.1 spent 12 of `address`, 192.0.2.9 23, and
//                192.0.2.1 4; then a reload brought these policies
//   at 60 s      acme spent 100
inline std::vector<PolicySpec> SamplePolicies() {
  return LoadPolicyFile(SamplePath("policies.yaml")).value();
}

// What remains of each limit for a client.
using Counts = std::vector<int64_t>;
inline Counts RemainingOfEach(Driver& driver, const Charge& charge, Micros time = kMinute) {
  Counts counts;
  const Answer answer = driver.Decide({{charge}, time, Action::kPeek, /*detail=*/true});
  for (const LimitAnswer& limit : answer.limits) counts.push_back(limit.remaining);
  return counts;
}

inline void ExpectTheSamplesUsage(Driver& driver) {
  EXPECT_EQ(RemainingOfEach(driver, {"quota", "acme"}), (Counts{600, 600, 600, 100}));
  EXPECT_EQ(RemainingOfEach(driver, {"quota", "ana"}), (Counts{100, 100, 100, 100}));
  EXPECT_EQ(RemainingOfEach(driver, {"address", "10.1.1.200"}), Counts{8});
  EXPECT_EQ(RemainingOfEach(driver, {"address", "192.0.2.10"}), Counts{7});
  EXPECT_EQ(RemainingOfEach(driver, {"address", "192.0.2.100"}), Counts{6});
  for (int i = 0; i < 100; ++i) {
    EXPECT_EQ(RemainingOfEach(driver, {"crowd", "c" + std::to_string(i)}), Counts{9 - i % 7}) << i;
  }
}

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_ENGINE_SAMPLES_H_
