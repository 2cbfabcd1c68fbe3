#include <gtest/gtest.h>

#include <filesystem>

#include "core/store/disk/disk_store.h"
#include "tests/support/engine/format_sample.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

TEST(DiskFormat, TheFirstStillOpens) {
  const TempDir copy;
  std::filesystem::copy(kFormatSample, copy.path());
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
