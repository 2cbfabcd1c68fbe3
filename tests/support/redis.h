// Real Redis servers on loopback, which keep nothing on disk. The environment variable
// SLUICE_TEST_REDIS_SERVER names another program than redis-server, such as valkey-server.

#ifndef SLUICE_TESTS_SUPPORT_REDIS_H_
#define SLUICE_TESTS_SUPPORT_REDIS_H_

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {

// It is answering once it is made. Throws if it does not start.
class RedisServer {
 public:
  // `launcher` goes before the program, as {"taskset", "-c", "0"} does. The first flag may be the
  // path of a file of settings.
  explicit RedisServer(const std::vector<std::string>& flags = {}, int port = FreePort(),
                       std::vector<std::string> launcher = {});

  int port() const { return port_; }
  std::string url() const { return "redis://127.0.0.1:" + std::to_string(port_); }
  Process& process() { return *process_; }

  // What redis-cli prints for a command, without the last line break.
  std::string Run(const std::vector<std::string>& command) const;
  // The number after `label` in the answer to INFO ALL, or 0 if there is none.
  double Statistic(const std::string& label) const;

 private:
  int port_;
  std::string password_;
  TempDir files_;
  std::unique_ptr<Process> process_;
};

// Three primaries, each with a third of the slots. It is serving once it is made.
class RedisCluster {
 public:
  static constexpr size_t kPrimaries = 3;

  explicit RedisCluster(const std::vector<std::string>& flags = {},
                        const std::vector<std::string>& launcher = {});

  RedisServer& node(size_t i) { return *nodes_[i]; }
  std::string url() const { return nodes_[0]->url(); }

  // Returns once the replica has its primary's data and every node knows of it.
  RedisServer& AddReplicaOf(size_t primary);

 private:
  RedisServer& AddNode();

  std::vector<std::string> flags_;
  std::vector<std::string> launcher_;
  std::vector<std::unique_ptr<RedisServer>> nodes_;
};

// A primary named "main", its replica, and three Sentinels that are ready to fail it over. Redis's
// password is "redis-word", and theirs is "sentinel-word".
class RedisSentinels {
 public:
  RedisSentinels();

  // The first is the primary at first.
  RedisServer& node(size_t i) { return nodes_[i]; }
  RedisServer& sentinel(size_t i) { return sentinels_[i]; }
  std::string url(const std::string& name = "main") const;

 private:
  TempDir files_;
  std::deque<RedisServer> nodes_;
  std::deque<RedisServer> sentinels_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_REDIS_H_
