// format_1/ is a state directory in the first format, and must never be made again: every release
// has to open it, whole. Under the policies below, on the caller's clock, it was left by:
//
//   at 0 s   ana spent 3, and partner 40
//   at 1 s   a snapshot; then ana spent 2, bo spent 5 and was reset, and cy spent 5 and got 4 back
//   at 2 s   with no memory to spare, di spent 6 in shared counters

#include <gtest/gtest.h>

#include <filesystem>

#include "core/store/disk/disk_store.h"
#include "tests/support/engine/driver.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

std::vector<PolicySpec> SamplePolicies() {
  std::vector<PolicySpec> policies = DefaultPolicy({{"even", Bucket(100, kHour)},
                                                    {"uneven", BucketAtRate(100, 7, kDay)},
                                                    {"log", Sliding(100, kMinute)},
                                                    {"fixed", Fixed(100, kDay, true)},
                                                    {"smooth", Exponential(100, kDay)},
                                                    ServiceWindow(1000, kHour)});
  policies[0].overrides = {{{"partner"}, {{"even", Fixed(500, kHour)}}}};
  return policies;
}

TEST(DiskFormat, TheFirstStillOpens) {
  const TempDir copy;
  std::filesystem::copy(SLUICE_SOURCE_DIR "/tests/core/store/format_1", copy.path());
  Driver driver(
      SamplePolicies(),
      DiskStore::Open(OpenDirectory(copy.path()).value(), {.segment_bytes = 1024}).value());
  const auto remaining = [&](const char* client, Micros time) {
    std::vector<int64_t> counts;
    const Answer answer = driver.Decide({{{.client = client}}, time, Action::kPeek, true});
    for (const LimitAnswer& limit : answer.limits) counts.push_back(limit.remaining);
    return counts;
  };
  using Counts = std::vector<int64_t>;
  EXPECT_EQ(remaining("ana", 0), (Counts{95, 95, 95, 95, 95, 943}));
  EXPECT_EQ(remaining("ana", kMinute), (Counts{95, 95, 98, 95, 95, 943}));
  EXPECT_EQ(remaining("partner", 0), (Counts{460, 60, 60, 60, 60, 943}));
  EXPECT_EQ(remaining("bo", 0), (Counts{100, 100, 100, 100, 100, 943}));
  EXPECT_EQ(remaining("cy", 0), (Counts{99, 99, 99, 99, 99, 943}));
  EXPECT_EQ(remaining("di", 0), (Counts{94, 94, 94, 94, 94, 943}));
}

}  // namespace
}  // namespace sluice::testing
