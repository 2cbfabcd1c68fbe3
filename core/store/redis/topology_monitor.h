#ifndef SLUICE_CORE_STORE_REDIS_TOPOLOGY_MONITOR_H_
#define SLUICE_CORE_STORE_REDIS_TOPOLOGY_MONITOR_H_

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "core/store/redis/event_loop.h"
#include "core/store/redis/key_layout.h"
#include "core/store/redis/nodes.h"

namespace sluice::redis {

// Asks Redis, once a second and more often in trouble, whether it is a cluster and who has which
// slots, for the secret that all servers hash names with, and for the time. Not thread-safe.
//
// The first server to come offers a random secret. If Redis loses it, a server that holds it offers
// it again, and each takes whatever Redis has kept.
class TopologyMonitor {
 public:
  // Gets each refresh's outcome, and Redis's time if it was learnt.
  using OnOutcome = std::function<void(const absl::Status&, std::optional<Micros>)>;

  // The loop, the nodes and the layout must outlive it. The first refresh starts with the loop.
  TopologyMonitor(const EventLoop& loop, Nodes& nodes, const KeyLayout& layout,
                  OnOutcome on_outcome);

  // Brings the next refresh forward, as something has failed.
  void RefreshSoon();

  // Empty until Redis has been reached.
  const std::optional<Keyspace>& keyspace() const { return keyspace_; }

 private:
  // Sends the command to the node whose turn it is. On a failure it tries the next node.
  void Ask(const std::string& command, std::function<void(Connection&, const Reply&)> then);
  void AskKind();
  void AskClusterState();
  void AskSlots();
  void TryNextNode(const absl::Status& failure);
  void AgreeOnSecret(size_t groups);
  void Finish(const absl::Status& outcome, std::optional<Micros> time = std::nullopt);

  Nodes& nodes_;
  const KeyLayout& layout_;
  const OnOutcome on_outcome_;
  std::optional<Keyspace> keyspace_;

  size_t turn_ = 0;
  size_t failed_nodes_ = 0;
  bool refreshing_soon_ = true;
  Timer next_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_TOPOLOGY_MONITOR_H_
