#ifndef SLUICE_TESTS_BENCH_CORE_STOPWATCH_H_
#define SLUICE_TESTS_BENCH_CORE_STOPWATCH_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "tests/bench/core/workload.h"

namespace sluice::bench {

// Decides one request at a time on a store that answers at once, and keeps the longest that any
// took.
class Stopwatch {
 public:
  Stopwatch(Limiter& limiter, const Names& names) : limiter_(limiter), names_(names) {}

  void Decide(Action action) {
    batch_.Clear();
    batch_.Add(action);
    batch_.AddCharge({.client = names_.Next(cursor_)});
    const auto start = std::chrono::steady_clock::now();
    limiter_.Decide(batch_, [] {});
    longest_ = std::max(longest_, std::chrono::steady_clock::now() - start);
  }

  // Decides for as long as another thread takes to put these policies in force.
  void DecideDuringReload(Action action, const std::vector<PolicySpec>& policies) {
    std::atomic<bool> reloaded = false;
    std::thread reloader([&] {
      limiter_.Reload(PolicySet::Create(policies).value());
      limiter_.FreeRetiredPolicies();
      reloaded = true;
    });
    while (!reloaded) Decide(action);
    reloader.join();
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

}  // namespace sluice::bench

#endif  // SLUICE_TESTS_BENCH_CORE_STOPWATCH_H_
