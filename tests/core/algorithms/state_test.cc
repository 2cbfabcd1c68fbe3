#include "core/algorithms/state.h"

#include <gmock/gmock.h>

#include <vector>

#include "core/algorithms/algorithm.h"

namespace sluice {
namespace {

std::vector<Mark> MarksOf(const State& state) {
  std::vector<Mark> marks(state.size());
  for (size_t i = 0; i < state.size(); ++i) marks[i] = state[i];
  return marks;
}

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

TEST(State, CoarseningKeepsTheSumAndOnlyDelays) {
  State log;
  for (int i = 1; i <= 5; ++i) log.Append({i, 10 * i});
  log.Coarsen();
  EXPECT_THAT(MarksOf(log), ::testing::ElementsAre(Mark{1, 10}, Mark{3, 50}, Mark{5, 90}));
}

TEST(State, ALargeWindowsLogIsBounded) {
  const AlgorithmPtr rule = *MakeAlgorithm({AlgorithmKind::kSlidingWindow, 10'000'000, kSecond});
  State log;
  for (Micros now = 0; now < 2 * kSecond; now += 3) rule->Spend(log, 1, now);
  EXPECT_LE(log.size(), 65'538);
}

}  // namespace
}  // namespace sluice
