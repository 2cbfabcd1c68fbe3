#include "core/base/periodic_task.h"

#include <cassert>
#include <utility>

namespace sluice {

void PeriodicTask::Start(Pause first_pause, std::function<Pause()> step) {
  assert(!thread_.joinable());
  thread_ = std::thread([this, pause = first_pause, step = std::move(step)]() mutable {
    while (Rest(pause)) pause = step();
  });
}

void PeriodicTask::Stop() {
  if (!thread_.joinable()) return;
  {
    const ScopedLock lock(mutex_);
    stopping_ = true;
  }
  signal_.notify_one();
  thread_.join();
}

bool PeriodicTask::Rest(Pause pause) {
  const ScopedLock lock(mutex_);
  return !signal_.wait_for(mutex_, pause,
                           [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return stopping_; });
}

}  // namespace sluice
