#include "core/store/redis/client/client.h"

#include <utility>

#include "core/store/redis/client/nodes.h"
#include "core/store/redis/client/sentinel_monitor.h"
#include "core/store/redis/client/topology_monitor.h"

namespace sluice::redis {

struct Client::Parts {
  Parts(const EventLoop& loop, const RedisOptions& options, std::shared_ptr<const Tls> its_tls,
        Events its_events)
      : tls(std::move(its_tls)),
        events(std::move(its_events)),
        settings{loop, tls.get(), options.login, options.timeout,
                 [this](Connection& node) { Greet(node); }},
        nodes(settings, options.addresses.front()),
        topology(absl::UnavailableError(options.Describe() + ": no answer yet")) {
    const auto note = [this](const absl::Status& outcome, bool found_cluster) {
      if (outcome == topology && found_cluster == is_cluster) return;
      topology = outcome;
      is_cluster = found_cluster;
      events.on_topology();
    };
    if (options.primary_name.empty()) {
      monitor = std::make_unique<TopologyMonitor>(loop, nodes, note);
    } else {
      monitor = std::make_unique<SentinelMonitor>(loop, options, tls.get(), nodes, note);
    }
  }

  void Greet(Connection& node) const {
    node.Send(Command({"INFO", "memory"}), OnSilence::kWait, [this, &node](const Response& info) {
      events.on_connected(node.address(), info.status.ok() ? info.reply.text() : "");
    });
  }

  const std::shared_ptr<const Tls> tls;
  const Events events;
  const Connection::Settings settings;
  Nodes nodes;
  std::unique_ptr<Monitor> monitor;
  absl::Status topology;
  bool is_cluster = false;
};

Client::Client(const EventLoop& loop, const RedisOptions& options, std::shared_ptr<const Tls> tls,
               Events events)
    : parts_(std::make_unique<Parts>(loop, options, std::move(tls), std::move(events))) {}

Client::~Client() = default;

const absl::Status& Client::topology() const { return parts_->topology; }

bool Client::is_cluster() const { return parts_->is_cluster; }

void Client::Send(int slot, Command command, OnSilence on_silence, OnResponse on_response) {
  parts_->nodes.Send(slot, std::move(command), on_silence, std::move(on_response));
}

void Client::RefreshSoon() { parts_->monitor->RefreshSoon(); }

absl::Status Client::Failure(int slot, absl::string_view cause) const {
  return parts_->nodes.OwnerOf(slot).Failure(cause);
}

}  // namespace sluice::redis
