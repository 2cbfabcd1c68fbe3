#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_SENTINEL_MONITOR_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_SENTINEL_MONITOR_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "core/store/redis/client/connection.h"
#include "core/store/redis/client/event_loop.h"
#include "core/store/redis/client/monitor.h"
#include "core/store/redis/client/nodes.h"
#include "core/store/redis/options.h"

namespace sluice::redis {

// Asks every Sentinel, several times a second, which node is the primary. One that has been cut off
// may name an old one, so it believes the one that knows of the latest failover. While none
// answers, it stays with the primary that it has.
class SentinelMonitor final : public Monitor {
 public:
  // The loop, the nodes and `tls`, which may be null, must outlive it.
  SentinelMonitor(const EventLoop& loop, const RedisOptions& options, const Tls* tls, Nodes& nodes,
                  OnOutcome on_outcome);

  void RefreshSoon() override { next_.StartBy(kTroubleInterval); }

 private:
  struct Sentinel {
    Sentinel(const Connection::Settings& settings, const RedisAddress& address)
        : connection(settings, address) {}

    Connection connection;
    bool is_being_asked = false;
    // What it last said, or why it did not. All are empty at first.
    std::optional<RedisAddress> primary;
    int64_t epoch = 0;
    absl::Status failure;
  };

  void AskAll();
  void Ask(Sentinel& sentinel);
  void Choose();

  const Connection::Settings settings_;
  const std::string name_;
  Nodes& nodes_;
  const OnOutcome on_outcome_;
  std::deque<Sentinel> sentinels_;
  std::optional<RedisAddress> primary_;
  int64_t epoch_ = 0;
  bool is_without_sentinels_ = false;
  Timer next_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_SENTINEL_MONITOR_H_
