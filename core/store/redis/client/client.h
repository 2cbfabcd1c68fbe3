#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_CLIENT_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_CLIENT_H_

#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "core/store/redis/client/command.h"
#include "core/store/redis/client/event_loop.h"
#include "core/store/redis/client/tls.h"
#include "core/store/redis/options.h"

namespace sluice::redis {

// Sends each command to the primary that has its slot: of one server, of a cluster, or as Sentinels
// say. It knows nothing of limits. It sends a command again only when Redis has said that it did
// not run it. Not thread-safe.
class Client {
 public:
  struct Events {
    // topology() or is_cluster() has changed, or is known for the first time.
    std::function<void()> on_topology;
    // It has connected to a node, and this is the node's INFO about its memory, if it gave that.
    std::function<void(const RedisAddress&, absl::string_view info)> on_connected;
  };

  // The loop must outlive it. `tls` may be null.
  Client(const EventLoop& loop, const RedisOptions& options, std::shared_ptr<const Tls> tls,
         Events events);
  ~Client();

  // OK if it knows where to send commands.
  const absl::Status& topology() const;
  bool is_cluster() const;

  void Send(int slot, Command command, OnSilence on_silence, OnResponse on_response);
  // Says that something has failed, so the nodes may have changed.
  void RefreshSoon();
  // UNAVAILABLE, naming the node that has this slot.
  absl::Status Failure(int slot, absl::string_view cause) const;

 private:
  struct Parts;

  const std::unique_ptr<Parts> parts_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_CLIENT_H_
