#include "core/store/redis/client/nodes.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/store/redis/client/slots.h"

namespace sluice::redis {
namespace {

// Nodes that disagree for a moment could otherwise pass a command around for ever.
constexpr int kMaxRedirects = 6;

// A node that gives no host means the one by which it was reached.
RedisAddress Announced(absl::string_view host, int64_t port, const RedisAddress& source) {
  return {host.empty() ? source.host : std::string(host), static_cast<int>(port)};
}

}  // namespace

struct Nodes::Routed {
  int slot;
  Command command;
  OnSilence on_silence;
  OnResponse on_response;
  int redirects = 0;
  bool is_asking = false;
};

Nodes::Nodes(const Connection::Settings& settings, const RedisAddress& seed) : settings_(settings) {
  GiveAllTo(seed);
}

void Nodes::Send(int slot, Command command, OnSilence on_silence, OnResponse on_response) {
  SendTo(*owners_[slot], std::make_shared<Routed>(
                             Routed{slot, std::move(command), on_silence, std::move(on_response)}));
}

void Nodes::GiveAllTo(const RedisAddress& primary) {
  owners_.assign(kSlots, &At(primary));
  CloseUnlisted({owners_.front()});
}

void Nodes::Learn(const Reply& slots, const RedisAddress& source) {
  std::vector<const Connection*> listed = {&At(source)};
  owners_.assign(kSlots, connections_.front().get());
  for (size_t i = 0; i < slots.size(); ++i) {
    // The first slot, the last, the primary and then its replicas.
    const Reply range = slots[i];
    const auto node = [&](size_t n) {
      return &At(Announced(range[n][0].text(), range[n][1].number(), source));
    };
    const int64_t first = range[0].number();
    const int64_t last = range[1].number();
    if (range.size() < 3 || first < 0 || last < first || last >= kSlots) continue;
    for (size_t n = 2; n < range.size(); ++n) listed.push_back(node(n));
    std::fill(owners_.begin() + first, owners_.begin() + last + 1, node(2));
  }
  CloseUnlisted(listed);
}

void Nodes::CloseUnlisted(const std::vector<const Connection*>& listed) {
  const auto is_unused = [&](const std::unique_ptr<Connection>& node) {
    return node->idle() && std::find(listed.begin(), listed.end(), node.get()) == listed.end();
  };
  connections_.erase(std::remove_if(connections_.begin() + 1, connections_.end(), is_unused),
                     connections_.end());
}

Connection& Nodes::At(const RedisAddress& address) {
  for (const std::unique_ptr<Connection>& connection : connections_) {
    if (connection->address() == address) return *connection;
  }
  return *connections_.emplace_back(std::make_unique<Connection>(settings_, address));
}

void Nodes::SendTo(Connection& node, const std::shared_ptr<Routed>& routed) {
  if (routed->is_asking) node.Send(Command({"ASKING"}), routed->on_silence, [](const Response&) {});
  node.Send(routed->command, routed->on_silence, [this, &node, routed](const Response& response) {
    if (!response.reply.is_error()) return routed->on_response(response);
    if (Redirect(node, response, routed)) return;
    if (!response.Is("READONLY") && !response.Is("MASTERDOWN"))
      return routed->on_response(response);
    // After a failover, the same name or proxy leads a new connection to the new primary.
    constexpr absl::string_view kCause = "it is a read-only replica";
    routed->on_response({node.Failure(kCause)});
    node.Drop(kCause);
  });
}

// The error is "MOVED <slot> <host>:<port>", or the same with ASK while the slot is on its way.
bool Nodes::Redirect(Connection& from, const Response& response,
                     const std::shared_ptr<Routed>& routed) {
  if (++routed->redirects > kMaxRedirects) return false;
  if (response.Is("NOSCRIPT")) {
    from.ForgetScripts();
    SendTo(from, routed);
    return true;
  }
  if (!response.Is("MOVED ") && !response.Is("ASK ")) return false;
  const absl::string_view error = response.reply.text();
  const absl::string_view target = error.substr(error.rfind(' ') + 1);
  const size_t colon = target.rfind(':');
  int port = 0;
  if (!absl::SimpleAtoi(target.substr(colon + 1), &port)) return false;
  Connection& node = At(Announced(target.substr(0, colon), port, from.address()));
  routed->is_asking = response.Is("ASK ");
  if (!routed->is_asking) owners_[routed->slot] = &node;
  SendTo(node, routed);
  return true;
}

}  // namespace sluice::redis
