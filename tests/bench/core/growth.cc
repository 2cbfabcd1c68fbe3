// What growing to ten million clients, changing their limit, and forgetting them does to one
// caller's longest wait and to resident memory.

#include <benchmark/benchmark.h>

#include "tests/bench/core/stopwatch.h"
#include "tests/bench/core/workload.h"
#include "tests/support/manual_clock.h"

namespace sluice::bench {
namespace {

constexpr int64_t kGrowTo = 10'000'000;

void GrowAndSweep(benchmark::State& state) {
  const Names& names = Names::Of(kGrowTo);
  testing::ManualClock clock;
  const int64_t empty = ResidentBytes();
  const auto limiter = MakeLimiter({.limits = {ClientBucket(10, kMinute)}},
                                   {.clock = &clock, .sweep_in_background = true});
  Stopwatch stopwatch(*limiter, names);
  for ([[maybe_unused]] auto iteration : state) {
    for (int64_t i = 0; i < kGrowTo; ++i) stopwatch.Decide(Action::kAllow);
    state.counters["growing_ms"] = stopwatch.TakeLongestMillis();
    const int64_t full = ResidentBytes();

    stopwatch.DecideDuringReload(Action::kPeek, {{kDefaultPolicy, {ClientBucket(20, kSecond)}}});
    state.counters["reloading_ms"] = stopwatch.TakeLongestMillis();

    clock.Set(kHour);
    while (limiter->store().status().memory_bytes > 0) stopwatch.Decide(Action::kPeek);
    state.counters["sweeping_ms"] = stopwatch.TakeLongestMillis();
    state.counters["given_back"] =
        static_cast<double>(full - ResidentBytes()) / static_cast<double>(full - empty);
  }
}
BENCHMARK(GrowAndSweep)->Name("growth")->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace sluice::bench
