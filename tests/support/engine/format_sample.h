// tests/core/store/format_1/ is a state directory in the first format, and must never be made
// again: every release has to open it, whole. Under the policies below, on the caller's clock, it
// was left by:
//
//   at 0 s   ana spent 3, and partner 40
//   at 1 s   a snapshot; then ana spent 2, bo spent 5 and was reset, and cy spent 5 and got 4 back
//   at 2 s   with no memory to spare, di spent 6 in shared counters

#ifndef SLUICE_TESTS_SUPPORT_ENGINE_FORMAT_SAMPLE_H_
#define SLUICE_TESTS_SUPPORT_ENGINE_FORMAT_SAMPLE_H_

#include <vector>

#include "tests/support/engine/driver.h"

namespace sluice::testing {

inline constexpr char kFormatSample[] = SLUICE_SOURCE_DIR "/tests/core/store/format_1";

inline std::vector<PolicySpec> SamplePolicies() {
  std::vector<PolicySpec> policies = DefaultPolicy({{"even", Bucket(100, kHour)},
                                                    {"uneven", BucketAtRate(100, 7, kDay)},
                                                    {"log", Sliding(100, kMinute)},
                                                    {"fixed", Fixed(100, kDay, true)},
                                                    {"smooth", Exponential(100, kDay)},
                                                    ServiceWindow(1000, kHour)});
  policies[0].overrides = {{{"partner"}, {{"even", Fixed(500, kHour)}}}};
  return policies;
}

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_ENGINE_FORMAT_SAMPLE_H_
