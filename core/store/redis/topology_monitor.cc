#include "core/store/redis/topology_monitor.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace sluice::redis {
namespace {

constexpr Micros kCalmInterval = kSecond;
constexpr Micros kTroubleInterval = 50 * kMillisecond;

// It also shows that this user may run scripts and write, and that Redis has room.
constexpr absl::string_view kSecretScript =
    "redis.call('SET', KEYS[1], ARGV[1], 'NX') "
    "return {redis.call('GET', KEYS[1]), redis.call('TIME')}";

}  // namespace

TopologyMonitor::TopologyMonitor(const EventLoop& loop, Nodes& nodes, const KeyLayout& layout,
                                 OnOutcome on_outcome)
    : nodes_(nodes), layout_(layout), on_outcome_(std::move(on_outcome)), next_(loop, [this] {
        refreshing_soon_ = true;
        AskKind();
      }) {
  next_.Restart(0);
}

void TopologyMonitor::RefreshSoon() {
  if (!std::exchange(refreshing_soon_, true)) next_.Restart(kTroubleInterval);
}

void TopologyMonitor::Ask(const std::string& command,
                          std::function<void(Connection&, const Reply&)> then) {
  Connection& node = *nodes_.all()[turn_ % nodes_.all().size()];
  node.Send(command, [this, &node, then = std::move(then)](const absl::StatusOr<Reply>& reply) {
    if (!reply.ok()) return TryNextNode(reply.status());
    if (reply->is_error()) return TryNextNode(node.Failure(reply->text()));
    then(node, *reply);
  });
}

void TopologyMonitor::AskKind() {
  Ask(Command({"HELLO", "2"}), [this](Connection& node, const Reply& hello) {
    const absl::string_view mode = hello.Field("mode").text();
    if (mode == "cluster") return AskClusterState();
    if (mode == "sentinel") return TryNextNode(node.Failure("it is a Sentinel: name the primary"));
    if (&node != nodes_.all().front().get())
      return TryNextNode(node.Failure("it left the cluster"));
    nodes_.Learn(Reply(nullptr), node.address());
    AgreeOnSecret(1);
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
    nodes_.Learn(slots, node.address());
    AgreeOnSecret(kGroups);
  });
}

void TopologyMonitor::TryNextNode(const absl::Status& failure) {
  ++turn_;
  if (++failed_nodes_ < nodes_.all().size()) return AskKind();
  Finish(failure);
}

void TopologyMonitor::AgreeOnSecret(size_t groups) {
  const FingerprintKey offer = keyspace_ ? keyspace_->secret : RandomFingerprintKey();
  const std::string command =
      Command({"EVAL",
               kSecretScript,
               "1",
               layout_.SecretKey(),
               {reinterpret_cast<const char*>(offer.data()), offer.size()}});
  nodes_.Send(0, command, [this, groups](const absl::StatusOr<Reply>& reply) {
    // One lost primary of a cluster that is still up leaves the other groups working.
    if (!reply.ok()) return Finish(groups > 1 && keyspace_ ? absl::OkStatus() : reply.status());
    if (reply->is_error()) return Finish(nodes_.OwnerOf(0).Failure(reply->text()));
    const absl::string_view secret = (*reply)[0].text();
    if (secret.size() != sizeof(FingerprintKey)) {
      return Finish(nodes_.OwnerOf(0).Failure(
          absl::StrCat("the key ", layout_.SecretKey(), " is not Sluice's: use another prefix")));
    }
    keyspace_.emplace().groups = groups;
    std::copy(secret.begin(), secret.end(), keyspace_->secret.begin());
    const Reply time = (*reply)[1];
    Finish(absl::OkStatus(), time[0].number() * kSecond + time[1].number());
  });
}

void TopologyMonitor::Finish(const absl::Status& outcome, std::optional<Micros> time) {
  failed_nodes_ = 0;
  refreshing_soon_ = !time;
  next_.Restart(refreshing_soon_ ? kTroubleInterval : kCalmInterval);
  on_outcome_(outcome, time);
}

}  // namespace sluice::redis
