#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_NODES_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_NODES_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/store/redis/client/command.h"
#include "core/store/redis/client/connection.h"
#include "core/store/redis/options.h"

namespace sluice::redis {

// The connections to one server or to the nodes of a cluster, and which of them has each slot. Not
// thread-safe.
class Nodes {
 public:
  // The settings must outlive it. At first `seed` has every slot.
  Nodes(const Connection::Settings& settings, const RedisAddress& seed);

  // Follows MOVED and ASK, and brings a script that the node has lost.
  void Send(int slot, Command command, OnSilence on_silence, OnResponse on_response);

  // The seed, and then the others, replicas included.
  const std::vector<std::unique_ptr<Connection>>& all() const { return connections_; }
  const RedisAddress& OwnerOf(int slot) const { return owners_[slot]->address(); }

  // Takes the nodes and owners from the answer of `source` to CLUSTER SLOTS.
  void Learn(const Reply& slots, const RedisAddress& source);
  void GiveAllTo(const RedisAddress& primary);

 private:
  struct Routed;

  Connection& At(const RedisAddress& address);
  void CloseUnlisted(const std::vector<const Connection*>& listed);
  void SendTo(Connection& node, const std::shared_ptr<Routed>& routed);
  // Sends the command again if Redis has said that it did not run it, and where it will. Returns
  // whether it did.
  bool Redirect(Connection& from, const Response& response, const std::shared_ptr<Routed>& routed);

  const Connection::Settings& settings_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::vector<Connection*> owners_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_NODES_H_
