#ifndef SLUICE_CLIENT_BENCH_RUN_H_
#define SLUICE_CLIENT_BENCH_RUN_H_

#include <atomic>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "client/bench/histogram.h"
#include "client/bench/plan.h"
#include "core/base/mutex.h"

namespace sluice::bench {

// Requests by their outcome.
struct Counts {
  int64_t allowed = 0;
  int64_t refused = 0;
  int64_t errors = 0;

  int64_t decisions() const { return allowed + refused; }
};

struct Results {
  Counts counts;
  absl::Status first_error;
  double seconds = 0;  // From the start to the last answer.
  Histogram latency;   // Of the calls that had a decision.
};

// One run of a plan: when its calls are due, and what has come of them. Thread-safe.
class Run {
 public:
  explicit Run(const Plan& plan) : plan_(plan) {}

  const Plan& plan() const { return plan_; }

  // Starts the clock. It must come before every call of NextDue.
  void Start();
  Clock::time_point end() const { return end_; }

  // When the next call should be sent, which its latency is counted from: `now`, or its turn at the
  // plan's rate however long ago that was. Nothing once the run is over.
  std::optional<Clock::time_point> NextDue(Clock::time_point now);

  // Records a call that has just ended, and returns the time. `error` goes with `counts.errors`.
  Clock::time_point Record(Clock::time_point due, const Counts& counts, const absl::Status& error);

  Results results() const;

 private:
  const Plan plan_;
  Clock::time_point start_;
  Clock::time_point end_;
  std::atomic<int64_t> scheduled_ = 0;
  mutable Mutex mutex_;
  Clock::time_point last_answer_ ABSL_GUARDED_BY(mutex_);
  Results results_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice::bench

#endif  // SLUICE_CLIENT_BENCH_RUN_H_
