#include "core/algorithms/state.h"

#include <gtest/gtest.h>

#include "core/algorithms/algorithm.h"

namespace sluice {
namespace {

TEST(State, RunningTotalsMayWrapAround) {
  State log;
  log.Append({0, kMaxUsage});
  for (int i = 1; i < 10'000; ++i) {
    log.Append({i, kMaxUsage - i});
    ASSERT_EQ(log.Sum(), 2 * kMaxUsage - 2 * i + 1);
    log.DropOldest(1);
  }
  EXPECT_EQ(log.heap_bytes(), 2 * sizeof(Mark));
}

TEST(State, ALogThatAdjustmentsKeepOverdrawingIsBounded) {
  const AlgorithmPtr rule = *MakeAlgorithm({AlgorithmKind::kSlidingWindow, 10, kSecond});
  State log;
  for (Micros now = 0; now < kSecond; now += 2) rule->Spend(log, 1, now);
  EXPECT_LE(log.size(), 3 * 65'536);
  EXPECT_EQ(log.Sum(), 500'000);
}

TEST(State, ALargeWindowsLogIsBounded) {
  const AlgorithmPtr rule = *MakeAlgorithm({AlgorithmKind::kSlidingWindow, 10'000'000, kSecond});
  State log;
  for (Micros now = 0; now < 2 * kSecond; now += 3) rule->Spend(log, 1, now);
  EXPECT_LE(log.size(), 65'538);
}

}  // namespace
}  // namespace sluice
