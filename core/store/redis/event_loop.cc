#include "core/store/redis/event_loop.h"

#include <event2/dns.h>
#include <event2/event.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "core/base/log.h"

namespace sluice::redis {
namespace {

void CallFunction(evutil_socket_t /*fd*/, short /*what*/, void* function) {
  (*static_cast<std::function<void()>*>(function))();
}

void DrainAndCall(evutil_socket_t fd, short what, void* function) {
  eventfd_t wakes = 0;
  eventfd_read(fd, &wakes);
  CallFunction(fd, what, function);
}

}  // namespace

EventLoop::EventLoop(std::function<void()> on_wake)
    : on_wake_(std::move(on_wake)),
      wake_fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      base_(event_base_new(), event_base_free),
      wake_event_(event_new(base(), wake_fd_, EV_READ | EV_PERSIST, DrainAndCall, &on_wake_),
                  event_free),
      dns_(evdns_base_new(base(), 0)) {
  event_set_log_callback([](int /*severity*/, const char* text) { Log(LogLevel::kDebug, text); });
  event_add(wake_event_.get(), nullptr);
  // Without the file, addresses and the names in /etc/hosts still resolve.
  evdns_base_resolv_conf_parse(dns_, DNS_OPTIONS_ALL, "/etc/resolv.conf");
}

// Look-ups and deferred callbacks hold their closed connections until the loop has turned.
EventLoop::~EventLoop() {
  wake_event_.reset();
  event_base_loop(base(), EVLOOP_NONBLOCK);
  evdns_base_free(dns_, /*fail_requests=*/0);
  close(wake_fd_);
}

void EventLoop::Run() {
  // Signals are for the program's own threads, and a write to a closed socket raises one.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  event_base_dispatch(base());
}

void EventLoop::Stop() { event_base_loopbreak(base()); }

void EventLoop::Wake() const { eventfd_write(wake_fd_, 1); }

Timer::Timer(const EventLoop& loop, std::function<void()> on_time)
    : on_time_(std::move(on_time)),
      event_(evtimer_new(loop.base(), CallFunction, &on_time_), event_free) {}

void Timer::Restart(Micros delay) {
  delay = std::max<Micros>(0, delay);
  const timeval span = {delay / kSecond, delay % kSecond};
  evtimer_add(event_.get(), &span);
}

void Timer::StartIfIdle(Micros delay) {
  if (evtimer_pending(event_.get(), nullptr) == 0) Restart(delay);
}

void Timer::Stop() { evtimer_del(event_.get()); }

}  // namespace sluice::redis
