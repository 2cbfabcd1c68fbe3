// Asio's event loop and timers, without its headers, which are slow to compile.

#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_EVENT_LOOP_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_EVENT_LOOP_H_

#include <functional>
#include <memory>

#include "core/base/clock.h"
#include "core/units.h"

namespace boost::asio {
class io_context;
}

namespace sluice::redis {

// Only Post is thread-safe.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Runs callbacks on this thread until one of them calls Stop.
  void Run();
  void Stop();
  // Has the loop call `task` once the present callback is over.
  void Post(std::function<void()> task) const;

  Micros Now() const { return clock_.Now(); }
  boost::asio::io_context& context() const { return *context_; }

 private:
  const SteadyClock clock_;
  const std::unique_ptr<boost::asio::io_context> context_;
};

// Calls a function on the loop, once for each time that it is started and runs out. It must not
// outlive the loop.
class Timer {
 public:
  Timer(const EventLoop& loop, std::function<void()> on_time);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { Stop(); }

  void Restart(Micros delay);
  // Starts it, unless it is already due within `delay`.
  void StartBy(Micros delay);
  void Stop();
  // When it is to run out, or last did.
  Micros due() const { return due_; }

 private:
  struct Shared;

  const EventLoop& loop_;
  const std::shared_ptr<Shared> shared_;
  Micros due_ = 0;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_EVENT_LOOP_H_
