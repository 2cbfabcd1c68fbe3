#include "core/store/redis/client/topology_monitor.h"

#include <utility>

#include "absl/strings/match.h"

namespace sluice::redis {

TopologyMonitor::TopologyMonitor(const EventLoop& loop, Nodes& nodes, OnOutcome on_outcome)
    : nodes_(nodes), on_outcome_(std::move(on_outcome)), next_(loop, [this] { AskKind(); }) {
  next_.Restart(0);
}

void TopologyMonitor::RefreshSoon() {
  if (!is_asking_) next_.StartBy(kTroubleInterval);
}

// The last node is waited for, lest a moment's silence count as the loss of them all.
void TopologyMonitor::Ask(const Command& command,
                          std::function<void(Connection&, const Reply&)> then) {
  const size_t count = nodes_.all().size();
  Connection& node = *nodes_.all()[turn_ % count];
  node.Send(command, failed_nodes_ + 1 < count ? OnSilence::kFail : OnSilence::kWait,
            [this, &node, then = std::move(then)](const Response& response) {
              response.status.ok() ? then(node, response.reply) : TryNextNode(response.status);
            });
}

void TopologyMonitor::AskKind() {
  is_asking_ = true;
  Ask(Command({"HELLO", "2"}), [this](Connection& node, const Reply& hello) {
    const absl::string_view mode = hello.Field("mode").text();
    if (mode == "cluster") return AskClusterState();
    if (mode == "sentinel") {
      return TryNextNode(node.Failure("it is a Sentinel: write redis+sentinel://HOST:PORT/NAME"));
    }
    if (&node != nodes_.all().front().get())
      return TryNextNode(node.Failure("it left the cluster"));
    is_cluster_ = false;
    nodes_.GiveAllTo(node.address());
    Finish(absl::OkStatus());
  });
}

void TopologyMonitor::AskClusterState() {
  Ask(Command({"CLUSTER", "INFO"}), [this](Connection& node, const Reply& info) {
    if (absl::StrContains(info.text(), "cluster_state:ok")) return AskSlots();
    TryNextNode(node.Failure("the cluster is down"));
  });
}

void TopologyMonitor::AskSlots() {
  Ask(Command({"CLUSTER", "SLOTS"}), [this](Connection& node, const Reply& slots) {
    is_cluster_ = true;
    nodes_.Learn(slots, node.address());
    Finish(absl::OkStatus());
  });
}

void TopologyMonitor::TryNextNode(const absl::Status& failure) {
  ++turn_;
  ++failed_nodes_ < nodes_.all().size() ? AskKind() : Finish(failure);
}

void TopologyMonitor::Finish(const absl::Status& outcome) {
  failed_nodes_ = 0;
  is_asking_ = false;
  next_.Restart(outcome.ok() ? kCalmInterval : kTroubleInterval);
  on_outcome_(outcome, is_cluster_);
}

}  // namespace sluice::redis
