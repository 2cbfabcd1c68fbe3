#ifndef SLUICE_CORE_BASE_PERIODIC_TASK_H_
#define SLUICE_CORE_BASE_PERIODIC_TASK_H_

#include <chrono>
#include <condition_variable>
#include <functional>
#include <thread>

#include "core/base/mutex.h"

namespace sluice {

// Runs a step over and over on a thread of its own, until it is stopped. Each step returns how
// long to pause before the next.
class PeriodicTask {
 public:
  using Pause = std::chrono::microseconds;

  ~PeriodicTask() { Stop(); }

  void Start(Pause first_pause, std::function<Pause()> step);
  // Waits for the step under way, if it was started.
  void Stop();

  // Pauses, unless the task is being stopped, and then returns false. A long step calls it between
  // its parts.
  bool Rest(Pause pause);

 private:
  Mutex mutex_;
  std::condition_variable_any signal_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_PERIODIC_TASK_H_
