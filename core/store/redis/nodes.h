#ifndef SLUICE_CORE_STORE_REDIS_NODES_H_
#define SLUICE_CORE_STORE_REDIS_NODES_H_

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/store/redis/connection.h"
#include "core/store/redis/event_loop.h"
#include "core/store/redis/key_layout.h"
#include "core/store/redis/options.h"
#include "core/store/redis/tls.h"

namespace sluice::redis {

// The connections to one server or to the nodes of a cluster, and which of them has each group of
// keys. Not thread-safe.
class Nodes {
 public:
  // The arguments must outlive it. `tls` may be null.
  Nodes(const EventLoop& loop, const RedisOptions& options, const Tls* tls);

  // Sends a command whose keys are in `group`, and follows MOVED and ASK.
  void Send(size_t group, std::string command, OnReply on_reply);

  // The node that the URL names, and then the cluster's others, replicas included.
  const std::vector<std::unique_ptr<Connection>>& all() const { return connections_; }
  Connection& OwnerOf(size_t group) const { return *owners_[group]; }

  // Takes the nodes and owners from the answer of `source` to CLUSTER SLOTS. With an empty answer,
  // the node that the URL names has everything.
  void Learn(const Reply& slots, const RedisAddress& source);

 private:
  struct Routed;

  Connection& At(const RedisAddress& address);
  void SendTo(Connection& node, const std::shared_ptr<Routed>& routed);
  // Returns whether it has sent the command elsewhere.
  bool Redirect(const Connection& from, absl::string_view error,
                const std::shared_ptr<Routed>& routed);

  const EventLoop& loop_;
  const RedisOptions& options_;
  const Tls* const tls_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::array<Connection*, kGroups> owners_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_NODES_H_
