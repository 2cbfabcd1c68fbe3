#ifndef SLUICE_CORE_BASE_PERIODIC_TASK_H_
#define SLUICE_CORE_BASE_PERIODIC_TASK_H_

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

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

  // Ends the current pause, or the next one. Thread-safe.
  void Wake();

 private:
  std::mutex mutex_;
  std::condition_variable signal_;
  bool woken_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_PERIODIC_TASK_H_
