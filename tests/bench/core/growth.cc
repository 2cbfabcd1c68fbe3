// What growing to ten million clients, changing their limit, and forgetting them does to one
// caller's longest wait and to resident memory.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "tests/bench/core/workload.h"
#include "tests/support/manual_clock.h"

namespace sluice::bench {
namespace {

constexpr int64_t kGrowTo = 10'000'000;

// Decides one request at a time, and keeps the longest that any took.
class Stopwatch {
 public:
  Stopwatch(Limiter& limiter, const Names& names) : limiter_(limiter), names_(names) {}

  void Decide(Action action) {
    batch_.Clear();
    batch_.Add(action);
    batch_.AddCharge({.client = names_.Next(cursor_)});
    const auto start = std::chrono::steady_clock::now();
    limiter_.DecideAndWait(batch_);
    longest_ = std::max(longest_, std::chrono::steady_clock::now() - start);
  }

  double TakeLongestMillis() {
    return std::chrono::duration<double, std::milli>(std::exchange(longest_, {})).count();
  }

 private:
  Limiter& limiter_;
  const Names& names_;
  size_t cursor_ = 0;
  Batch batch_;
  std::chrono::steady_clock::duration longest_{};
};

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

    std::atomic<bool> reloaded = false;
    std::thread reloader([&] {
      limiter->Reload(PolicySet::Create({{kDefaultPolicy, {ClientBucket(20, kSecond)}}}).value());
      reloaded = true;
    });
    while (!reloaded) stopwatch.Decide(Action::kPeek);
    reloader.join();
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
