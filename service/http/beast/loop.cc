#include "service/http/beast/loop.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "core/base/log.h"
#include "service/http/beast/http1_connection.h"

namespace sluice::beast {

Loop::Loop(ListenerState& listener, size_t capacity) : listener_(listener), capacity_(capacity) {
  Sweep();
  thread_ = std::thread([this] { context_.run(); });
}

Loop::~Loop() {
  Drain();
  thread_.join();
  // Another thread may have yet to return from Deliver.
  const ScopedLock lock(lock_);
}

void Loop::Adopt(Socket socket, TlsContext tls) {
  auto connection = std::make_shared<Http1Connection>(
      *this, std::make_unique<Channel>(std::move(socket), std::move(tls)));
  ++being_adopted_;
  Post(context_, [this, connection = std::move(connection)] {
    --being_adopted_;
    if (connections_.size() < capacity_ || MakeRoom()) Add(connection);
  });
}

void Loop::Add(const std::shared_ptr<Connection>& connection) {
  connections_.insert(connection);
  ++listener_.counts.open;
  connection->Start();
}

void Loop::Replace(Connection& old, const std::shared_ptr<Connection>& successor) {
  Forget(old);
  Add(successor);
}

void Loop::Forget(Connection& connection) {
  listener_.counts.open -= static_cast<int64_t>(connections_.erase(connection.shared_from_this()));
}

void Loop::Drain() {
  Post(context_, [this] {
    if (!std::exchange(draining_, true)) timer_.cancel();
  });
}

void Loop::Deliver(HttpExchange& exchange) {
  if (context_.get_executor().running_in_this_thread()) return exchange.Respond();
  const ScopedLock lock(lock_);
  delivered_.push_back(&exchange);
  if (delivered_.size() == 1) Post(context_, [this] { RespondToDelivered(); });
}

void Loop::RespondToDelivered() {
  std::vector<HttpExchange*> exchanges;
  {
    const ScopedLock lock(lock_);
    exchanges.swap(delivered_);
  }
  for (HttpExchange* exchange : exchanges) exchange->Respond();
}

void Loop::ScheduleTurn(std::shared_ptr<Connection> connection) {
  if (connection != nullptr) waiting_.push_back(std::move(connection));
  if (!std::exchange(has_turn_, true)) Post(context_, [this] { TakeTurn(); });
}

void Loop::TakeTurn() {
  has_turn_ = false;
  taking_turn_.swap(waiting_);
  for (const auto& connection : taking_turn_) connection->BeginTurn();
  gatherer_.Flush();
  turn_decided_at_ = std::chrono::steady_clock::now();
  for (const auto& connection : taking_turn_) connection->EndTurn();
  taking_turn_.clear();
}

bool Loop::MakeRoom() {
  ++listener_.counts.displaced;
  Log(LogLevel::kWarning,
      absl::StrCat("HTTP connections are at their cap of ", listener_.options.max_connections,
                   ", so the most idle one is closed; --http-max-connections raises the cap"));
  const std::shared_ptr<Connection> slowest = *std::min_element(
      connections_.begin(), connections_.end(),
      [](const auto& a, const auto& b) { return a->waiting_since() < b->waiting_since(); });
  if (slowest->waiting_since() == Connection::kNever) return false;
  slowest->Close();
  return true;
}

void Loop::SweepSoonIfShort() {
  if (!sweeps_often_ && listener_.handler.call_budget().is_nearly_full()) {
    sweeps_often_ = true;
    timer_.cancel();
  }
}

void Loop::Sweep() {
  date_ = absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", absl::Now(), absl::UTCTimeZone());
  const CallBudget& budget = listener_.handler.call_budget();
  const Instant now = std::chrono::steady_clock::now();
  const CallBudget::Duration patience = budget.Patience(listener_.options.request_timeout);
  for (const auto& connection : std::vector(connections_.begin(), connections_.end())) {
    connection->Sweep(now, patience);
  }
  if (draining_ && connections_.empty()) return;

  sweeps_often_ = draining_ || budget.is_nearly_full();
  const std::chrono::milliseconds pause =
      sweeps_often_ ? CallBudget::kLeastPatience / 2 : std::chrono::milliseconds(500);
  After(timer_, std::min(pause, listener_.options.request_timeout / 4),
        [this](ErrorCode) { Sweep(); });
}

}  // namespace sluice::beast
