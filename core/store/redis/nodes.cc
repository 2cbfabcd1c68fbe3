#include "core/store/redis/nodes.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/store/redis/script_call.h"

namespace sluice::redis {
namespace {

// Nodes that disagree for a moment could otherwise pass a command around for ever.
constexpr int kMaxRedirects = 5;

void IgnoreReply(const absl::StatusOr<Reply>& /*reply*/) {}

// Neither command has to work: a call that finds no script brings it, and INFO may be forbidden.
void Greet(Connection& node) {
  node.Send(Command({"SCRIPT", "LOAD", ScriptText()}), IgnoreReply);
  node.Send(Command({"INFO", "memory"}), [&node](const absl::StatusOr<Reply>& reply) {
    if (!reply.ok() || !absl::StrContains(reply->text(), "maxmemory_policy:") ||
        absl::StrContains(reply->text(), "maxmemory_policy:noeviction")) {
      return;
    }
    Log(LogLevel::kWarning,
        node.Failure("it evicts keys when it is full, which hands clients a fresh limit: set its "
                     "maxmemory-policy to noeviction")
            .message());
  });
}

// A node that gives no host means the one by which it was reached.
RedisAddress Announced(absl::string_view host, int64_t port, const RedisAddress& source) {
  return {host.empty() ? source.host : std::string(host), static_cast<int>(port)};
}

}  // namespace

struct Nodes::Routed {
  size_t group;
  std::string command;
  OnReply on_reply;
  int redirects = 0;
};

Nodes::Nodes(const EventLoop& loop, const RedisOptions& options, const Tls* tls)
    : loop_(loop), options_(options), tls_(tls) {
  owners_.fill(&At(options.address));
}

void Nodes::Send(size_t group, std::string command, OnReply on_reply) {
  SendTo(OwnerOf(group),
         std::make_shared<Routed>(Routed{group, std::move(command), std::move(on_reply)}));
}

void Nodes::Learn(const Reply& slots, const RedisAddress& source) {
  absl::flat_hash_set<const Connection*> listed = {connections_.front().get()};
  owners_.fill(connections_.front().get());
  for (size_t i = 0; i < slots.size(); ++i) {
    // The first slot, the last, the primary and then its replicas.
    const Reply range = slots[i];
    const auto node = [&](size_t n) {
      return &At(Announced(range[n][0].text(), range[n][1].number(), source));
    };
    for (size_t n = 2; n < range.size(); ++n) listed.insert(node(n));
    for (size_t group = 0; group < kGroups; ++group) {
      const int slot = SlotOfGroup(group);
      if (slot >= range[0].number() && slot <= range[1].number()) owners_[group] = node(2);
    }
  }
  std::erase_if(connections_, [&](const std::unique_ptr<Connection>& connection) {
    return !listed.contains(connection.get()) && connection->idle() &&
           connection->address() != source;
  });
}

Connection& Nodes::At(const RedisAddress& address) {
  for (const std::unique_ptr<Connection>& connection : connections_) {
    if (connection->address() == address) return *connection;
  }
  return *connections_.emplace_back(
      std::make_unique<Connection>(loop_, options_, tls_, address, Greet));
}

void Nodes::SendTo(Connection& node, const std::shared_ptr<Routed>& routed) {
  node.Send(routed->command, [this, &node, routed](const absl::StatusOr<Reply>& reply) {
    const absl::string_view error = reply.ok() && reply->is_error() ? reply->text() : "";
    if (Redirect(node, error, routed)) return;
    // After a failover, the same name or proxy leads a new connection to the new primary.
    if (absl::StrContains(error, "READONLY")) {
      constexpr absl::string_view kCause = "it is a read-only replica";
      node.Drop(kCause);
      return routed->on_reply(node.Failure(kCause));
    }
    routed->on_reply(reply);
  });
}

// The error is "MOVED <slot> <host>:<port>", or the same with ASK while the slot is on its way.
bool Nodes::Redirect(const Connection& from, absl::string_view error,
                     const std::shared_ptr<Routed>& routed) {
  const bool moved = absl::StartsWith(error, "MOVED ");
  if (!moved && !absl::StartsWith(error, "ASK ")) return false;
  const absl::string_view target = error.substr(error.rfind(' ') + 1);
  const size_t colon = target.rfind(':');
  int port = 0;
  if (++routed->redirects > kMaxRedirects || !absl::SimpleAtoi(target.substr(colon + 1), &port)) {
    return false;
  }
  Connection& node = At(Announced(target.substr(0, colon), port, from.address()));
  if (moved) {
    owners_[routed->group] = &node;
  } else {
    node.Send(Command({"ASKING"}), IgnoreReply);
  }
  SendTo(node, routed);
  return true;
}

}  // namespace sluice::redis
