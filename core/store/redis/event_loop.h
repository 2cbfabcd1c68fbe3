// What the Redis store needs of libevent. Only EventLoop::Wake is thread-safe.

#ifndef SLUICE_CORE_STORE_REDIS_EVENT_LOOP_H_
#define SLUICE_CORE_STORE_REDIS_EVENT_LOOP_H_

#include <functional>
#include <memory>

#include "core/units.h"

struct evdns_base;
struct event;
struct event_base;

namespace sluice::redis {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class EventLoop {
 public:
  explicit EventLoop(std::function<void()> on_wake);
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Runs callbacks on this thread until one of them calls Stop.
  void Run();
  void Stop();
  // Has the loop call `on_wake` soon.
  void Wake() const;

  event_base* base() const { return base_.get(); }
  evdns_base* dns() const { return dns_; }

 private:
  std::function<void()> on_wake_;
  int wake_fd_;
  Owned<event_base> base_;
  Owned<event> wake_event_;
  evdns_base* dns_;
};

// Calls a function on the loop, once for each time that it is started and runs out.
class Timer {
 public:
  Timer(const EventLoop& loop, std::function<void()> on_time);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void Restart(Micros delay);
  void StartIfIdle(Micros delay);
  void Stop();

 private:
  std::function<void()> on_time_;
  Owned<event> event_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_EVENT_LOOP_H_
