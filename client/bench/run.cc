#include "client/bench/run.h"

namespace sluice::bench {

void Run::Start() {
  const ScopedLock lock(mutex_);
  start_ = last_answer_ = Clock::now();
  end_ = start_ + plan_.duration;
}

std::optional<Clock::time_point> Run::NextDue(Clock::time_point now) {
  if (now >= end_) return std::nullopt;
  if (plan_.rate == 0) return now;
  const std::chrono::duration<double> offset(
      static_cast<double>(scheduled_.fetch_add(plan_.batch)) / static_cast<double>(plan_.rate));
  if (offset >= plan_.duration) return std::nullopt;
  return start_ + std::chrono::duration_cast<Clock::duration>(offset);
}

Clock::time_point Run::Record(Clock::time_point due, const Counts& counts,
                              const absl::Status& error) {
  const Clock::time_point now = Clock::now();
  const ScopedLock lock(mutex_);
  last_answer_ = now;
  results_.counts.allowed += counts.allowed;
  results_.counts.refused += counts.refused;
  results_.counts.errors += counts.errors;
  results_.first_error.Update(error);
  if (counts.decisions() > 0) results_.latency.Add(now - due);
  return now;
}

Results Run::results() const {
  const ScopedLock lock(mutex_);
  Results results = results_;
  results.seconds = std::chrono::duration<double>(last_answer_ - start_).count();
  return results;
}

}  // namespace sluice::bench
