#include "service/http/beast/loop.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "core/base/log.h"
#include "service/http/beast/connection.h"

namespace sluice::beast {

Loop::Loop(Site& site, size_t capacity) : site_(site), capacity_(capacity) {
  Sweep();
  thread_ = std::thread([this] { context_.run(); });
}

Loop::~Loop() {
  Drain();
  thread_.join();
}

void Loop::Adopt(Socket socket, TlsContext tls) {
  auto connection = std::make_shared<Connection>(*this, std::move(socket), std::move(tls));
  Post(context_, [this, connection = std::move(connection)] {
    if (connections_.size() >= capacity_ && !MakeRoom()) return;
    connections_.insert(connection);
    ++site_.counts.open;
    connection->Start();
  });
}

void Loop::Drain() {
  Post(context_, [this] {
    if (std::exchange(draining_, true)) return;
    for (const auto& connection : connections_) connection->Hurry();
    timer_.cancel();
  });
}

void Loop::Forget(const std::shared_ptr<Connection>& connection) {
  connections_.erase(connection);
  --site_.counts.open;
}

bool Loop::MakeRoom() {
  ++site_.counts.displaced;
  Log(LogLevel::kWarning,
      absl::StrCat("HTTP connections are at their cap of ", site_.options.max_connections,
                   ", so the most idle one is closed; --http-max-connections raises the cap"));
  const std::shared_ptr<Connection> slowest = *std::min_element(
      connections_.begin(), connections_.end(),
      [](const auto& a, const auto& b) { return a->waiting_since() < b->waiting_since(); });
  if (slowest->waiting_since() == Connection::kNever) return false;
  slowest->Close();
  return true;
}

void Loop::Sweep() {
  date_ = absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", absl::Now(), absl::UTCTimeZone());
  const auto now = std::chrono::steady_clock::now();
  std::vector<std::shared_ptr<Connection>> late;
  for (const auto& connection : connections_) {
    if (connection->deadline() <= now) late.push_back(connection);
  }
  for (const auto& connection : late) connection->TimeOut();
  if (draining_ && connections_.empty()) return;

  const std::chrono::milliseconds longest_pause(draining_ ? 10 : 1000);
  After(timer_, std::min(longest_pause, site_.options.request_timeout / 4),
        [this](ErrorCode) { Sweep(); });
}

}  // namespace sluice::beast
