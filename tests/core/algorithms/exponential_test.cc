#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "core/algorithms/algorithm.h"

namespace sluice {
namespace {

State AtRate(double rate) { return State({0, std::bit_cast<int64_t>(rate)}); }
AlgorithmPtr TenAMinute() { return *MakeAlgorithm({AlgorithmKind::kExponential, 10, kMinute}); }

TEST(Exponential, GivesTheKnownRates) {
  const struct {
    double rate;
    int64_t cost;
    int gap_seconds;
    double after;
  } rows[] = {{1, 1, 0, 2},
              {1, 1, 30, 1.393469340287},
              {1, 1, 60, 1},
              {1, 1, 120, 1},
              {10, 1, 3, 10.487705754993},
              {10, 1, 6, 10},
              {5, 3, 15, 6.548394518500}};
  for (const auto& row : rows) {
    State state = AtRate(row.rate);
    TenAMinute()->Spend(state, row.cost, row.gap_seconds * kSecond);
    EXPECT_NEAR(*TenAMinute()->Rate(state, row.gap_seconds * kSecond), row.after, 1e-12);
  }
}

TEST(Exponential, GivesTheKnownWaits) {
  const struct {
    double rate;
    int64_t cost;
    Micros wait;
  } rows[] = {{10, 1, 6'000'000},  {9.5, 1, 3'076'250}, {8, 5, 19'878'265},
              {1, 10, 10'651'381}, {11, 1, 11'445'891}, {100, 1, 140'516'641}};
  for (const auto& row : rows) {
    EXPECT_EQ(TenAMinute()->Wait(AtRate(row.rate), row.cost, 0), row.wait) << row.rate;
  }
}

TEST(Exponential, IsTheUnixLoadAverageUnderEvenSamples) {
  const double kept = std::exp(-5.0 / 60);
  double load = 20;
  State state = AtRate(load);
  for (int i = 1; i <= 500; ++i) {
    const int cost = 1 + i * i % 7;
    load = kept * load + (1 - kept) * (cost * 12);
    TenAMinute()->Spend(state, cost, i * 5 * kSecond);
    ASSERT_NEAR(*TenAMinute()->Rate(state, i * 5 * kSecond), load, 1e-11);
  }
}

TEST(Exponential, LetsANewClientAtTwiceTheRateThrough138Times) {
  const AlgorithmPtr rule = *MakeAlgorithm({AlgorithmKind::kExponential, 100, kMinute});
  State state;
  int passed = 0;
  for (Micros now = 0; rule->Wait(state, 1, now) == 0; now += 300'000, ++passed) {
    rule->Spend(state, 1, now);
  }
  EXPECT_EQ(passed, 138);
}

}  // namespace
}  // namespace sluice
