#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_TOPOLOGY_MONITOR_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_TOPOLOGY_MONITOR_H_

#include <cstddef>
#include <functional>

#include "absl/status/status.h"
#include "core/store/redis/client/event_loop.h"
#include "core/store/redis/client/monitor.h"
#include "core/store/redis/client/nodes.h"

namespace sluice::redis {

// Asks the nodes themselves, once a second and more often in trouble, whether they are a cluster
// and who has which slots.
class TopologyMonitor final : public Monitor {
 public:
  // The loop and the nodes must outlive it. The first refresh starts with the loop.
  TopologyMonitor(const EventLoop& loop, Nodes& nodes, OnOutcome on_outcome);

  void RefreshSoon() override;

 private:
  // Sends the command to the node whose turn it is. On a failure it tries the next node.
  void Ask(const Command& command, std::function<void(Connection&, const Reply&)> then);
  void AskKind();
  void AskClusterState();
  void AskSlots();
  void TryNextNode(const absl::Status& failure);
  void Finish(const absl::Status& outcome);

  Nodes& nodes_;
  const OnOutcome on_outcome_;
  bool is_cluster_ = false;
  size_t turn_ = 0;
  size_t failed_nodes_ = 0;
  bool is_asking_ = false;
  Timer next_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_TOPOLOGY_MONITOR_H_
