#include "core/store/redis/client/event_loop.h"

// Asio 1.74 uses this without including it.
#include <utility>

// The rest.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>

namespace sluice::redis {

EventLoop::EventLoop() : context_(std::make_unique<boost::asio::io_context>(1)) {}

EventLoop::~EventLoop() = default;

void EventLoop::Run() {
  context_->restart();
  const auto work = boost::asio::make_work_guard(*context_);
  context_->run();
}

void EventLoop::Stop() { context_->stop(); }

void EventLoop::Post(std::function<void()> task) const {
  boost::asio::post(*context_, std::move(task));
}

// Asio cannot cancel a wait that has run out and is yet to be reported, so each has a number.
struct Timer::Shared {
  boost::asio::steady_timer timer;
  std::function<void()> on_time;
  uint64_t wait_number = 0;
  bool is_running = false;
};

Timer::Timer(const EventLoop& loop, std::function<void()> on_time)
    : loop_(loop),
      shared_(new Shared{boost::asio::steady_timer(loop.context()), std::move(on_time)}) {}

void Timer::Restart(Micros delay) {
  due_ = loop_.Now() + delay;
  shared_->is_running = true;
  shared_->timer.expires_after(std::chrono::microseconds(delay));
  shared_->timer.async_wait(
      [weak = std::weak_ptr(shared_), number = ++shared_->wait_number](boost::system::error_code) {
        const std::shared_ptr<Shared> shared = weak.lock();
        if (shared == nullptr || shared->wait_number != number) return;
        shared->is_running = false;
        shared->on_time();
      });
}

void Timer::StartBy(Micros delay) {
  if (!shared_->is_running || loop_.Now() + delay < due_) Restart(delay);
}

void Timer::Stop() {
  ++shared_->wait_number;
  shared_->is_running = false;
}

}  // namespace sluice::redis
