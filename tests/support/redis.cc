#include "tests/support/redis.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace sluice::testing {
namespace {

constexpr size_t kClusterSlots = 16'384;

void AwaitInAnswer(const RedisServer& server, const std::vector<std::string>& command,
                   const std::string& text) {
  if (Eventually([&] { return server.Run(command).find(text) != std::string::npos; })) return;
  throw std::runtime_error("Redis never said " + text + ": " + server.Run(command));
}

}  // namespace

RedisServer::RedisServer(const std::vector<std::string>& flags, int port,
                         std::vector<std::string> launcher)
    : port_(port) {
  const char* program = std::getenv("SLUICE_TEST_REDIS_SERVER");
  std::vector<std::string> command = std::move(launcher);
  command.emplace_back(program != nullptr ? program : "redis-server");
  const auto first_flag = flags.begin() + (!flags.empty() && flags[0].starts_with('/') ? 1 : 0);
  command.insert(command.end(), flags.begin(), first_flag);
  command.insert(command.end(), {"--bind", "127.0.0.1", "--port", std::to_string(port), "--save",
                                 "", "--dir", files_.path(), "--repl-diskless-sync-delay", "0"});
  command.insert(command.end(), first_flag, flags.end());
  if (const auto flag = std::find(flags.begin(), flags.end(), "--requirepass");
      flag != flags.end()) {
    password_ = flag[1];
  }
  process_ = std::make_unique<Process>(command);
  const auto ready = [&] {
    const std::string log = process_->out();
    return log.find("Ready to accept") != std::string::npos ||
           log.find("+monitor") != std::string::npos;
  };
  Eventually([&] { return ready() || !process_->Running(); });
  if (!ready()) {
    throw std::runtime_error("Redis did not start: " + process_->out() + process_->err());
  }
}

std::string RedisServer::Run(const std::vector<std::string>& command) const {
  std::vector<std::string> words = {"redis-cli", "-p", std::to_string(port_)};
  if (!password_.empty()) words.insert(words.end(), {"-a", password_});
  words.insert(words.end(), command.begin(), command.end());
  std::string answer = RunToEnd(words).out;
  while (answer.ends_with('\n')) answer.pop_back();
  return answer;
}

double RedisServer::Statistic(const std::string& label) const {
  const std::string info = Run({"INFO", "ALL"});
  const size_t at = info.find("\n" + label);
  return at == std::string::npos ? 0 : std::stod(info.substr(at + 1 + label.size()));
}

RedisCluster::RedisCluster(const std::vector<std::string>& flags,
                           const std::vector<std::string>& launcher)
    : flags_(flags), launcher_(launcher) {
  for (size_t i = 0; i < kPrimaries; ++i) {
    AddNode().Run({"CLUSTER", "ADDSLOTSRANGE", std::to_string(kClusterSlots * i / kPrimaries),
                   std::to_string(kClusterSlots * (i + 1) / kPrimaries - 1)});
  }
  for (const auto& node : nodes_) AwaitInAnswer(*node, {"CLUSTER", "INFO"}, "cluster_state:ok");
}

RedisServer& RedisCluster::AddReplicaOf(size_t primary) {
  RedisServer& replica = AddNode();
  AwaitInAnswer(replica, {"CLUSTER", "REPLICATE", node(primary).Run({"CLUSTER", "MYID"})}, "OK");
  AwaitInAnswer(replica, {"INFO", "replication"}, "master_link_status:up");
  for (const auto& node : nodes_) AwaitInAnswer(*node, {"CLUSTER", "NODES"}, "slave");
  return replica;
}

RedisServer& RedisCluster::AddNode() {
  const int port = FreePort();
  int bus_port = port;
  while (bus_port == port) bus_port = FreePort();
  std::vector<std::string> flags = {"--cluster-enabled", "yes", "--cluster-port",
                                    std::to_string(bus_port)};
  flags.insert(flags.end(), flags_.begin(), flags_.end());
  auto node = std::make_unique<RedisServer>(flags, port, launcher_);
  // Nodes with the same epoch take seconds to settle which of them gives way.
  node->Run({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(nodes_.size() + 1)});
  for (const auto& other : nodes_) {
    other->Run({"CLUSTER", "MEET", "127.0.0.1", std::to_string(port), std::to_string(bus_port)});
  }
  return *nodes_.emplace_back(std::move(node));
}

RedisSentinels::RedisSentinels() {
  std::vector<std::string> flags = {"--requirepass", "redis-word", "--masterauth", "redis-word"};
  const std::string primary = std::to_string(nodes_.emplace_back(flags).port());
  flags.insert(flags.end(), {"--replicaof", "127.0.0.1", primary});
  AwaitInAnswer(nodes_.emplace_back(flags), {"INFO", "replication"}, "master_link_status:up");
  const std::string settings = "sentinel monitor main 127.0.0.1 " + primary +
                               " 2\n"
                               "sentinel auth-pass main redis-word\n"
                               "sentinel down-after-milliseconds main 1000\n"
                               "sentinel failover-timeout main 3000\n";
  for (const char* name : {"a.conf", "b.conf", "c.conf"}) {
    sentinels_.emplace_back(std::vector<std::string>{files_.Write(name, settings), "--sentinel",
                                                     "--requirepass", "sentinel-word"});
  }
  for (const RedisServer& one : sentinels_) {
    AwaitInAnswer(one, {"SENTINEL", "CKQUORUM", "main"}, "OK 3 usable");
    AwaitInAnswer(one, {"SENTINEL", "REPLICAS", "main"}, "master-link-status\nok");
  }
}

std::string RedisSentinels::url(const std::string& name) const {
  std::string hosts;
  for (const RedisServer& one : sentinels_)
    hosts.append(",127.0.0.1:").append(std::to_string(one.port()));
  return "redis+sentinel://" + hosts.substr(1) + "/" + name;
}

}  // namespace sluice::testing
