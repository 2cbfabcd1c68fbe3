#include "core/base/periodic_task.h"

#include <utility>

namespace sluice {

void PeriodicTask::Start(Pause first_pause, std::function<Pause()> step) {
  thread_ = std::thread([this, pause = first_pause, step = std::move(step)]() mutable {
    while (true) {
      {
        std::unique_lock lock(mutex_);
        signal_.wait_for(lock, pause, [this] { return woken_ || stopping_; });
        if (stopping_) return;
        woken_ = false;
      }
      pause = step();
    }
  });
}

void PeriodicTask::Stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  signal_.notify_one();
  thread_.join();
}

void PeriodicTask::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  signal_.notify_one();
}

}  // namespace sluice
