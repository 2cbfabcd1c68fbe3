// `sluice backup`, and `sluiced --restore` into each kind of store.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "tests/integration/cli/run_sluice.h"
#include "tests/integration/redis/client_of.h"
#include "tests/support/redis.h"

namespace sluice::testing {
namespace {

constexpr char kBackedUpPolicies[] = R"(
policies:
  default:
    limits:
      bucket: {algorithm: token_bucket, burst: 100, limit: 7, window: 30d}
      log: {algorithm: sliding_window, limit: 100, window: 30d}
      fixed: {algorithm: fixed_window, limit: 100, window: 30d}
      smooth: {algorithm: exponential, limit: 100, window: 3000d}
    overrides: [{clients: [acme], limits: {fixed: {limit: 70}}}]
  crowd:
    limits:
      each: {algorithm: fixed_window, limit: 1_000_000, window: 30d}
      all: {algorithm: sliding_window, limit: 1_000_000_000, window: 30d, per: service}
  address:
    ip_prefix: {v4: 24}
    limits: {l: {algorithm: fixed_window, limit: 100, window: 30d}}
    overrides: [{clients: [10.0.0.8/30], limits: {l: {limit: 50}}}]
)";

class BackupAndRestore : public ::testing::Test {
 protected:
  BackupAndRestore() {
    Client client = ClientOf(original_);
    for (int i = 0; i < 50; ++i) {
      for (const Client::Request& request : watched_) EXPECT_TRUE(client.Allow(request)->allowed);
    }
  }

  std::vector<std::string> Flags(std::vector<std::string> more) const {
    more.insert(more.end(), {"--config", config_});
    if (more[1].starts_with("redis")) more.insert(more.end(), {"--store-timeout", "20s"});
    return more;
  }
  std::string Refusal(const std::string& store, const std::string& file) const {
    std::vector<std::string> command = Flags({"--store", store, "--restore", file});
    command.insert(command.begin(), {Program("sluiced"), "--listen", "127.0.0.1:0"});
    return Transcript(RunToEnd(command));
  }
  std::vector<int64_t> Remaining(const ServerProcess& server,
                                 std::vector<Client::Request> requests) const {
    Client client = ClientOf(server);
    std::vector<int64_t> remaining;
    for (Client::Request& request : requests) {
      request.detail = true;
      const Client::Decision decision = client.RetryAfter(request).value();
      for (const auto& limit : decision.limits) remaining.push_back(limit.remaining);
    }
    return remaining;
  }

  const TempDir files_;
  const std::string config_ = files_.Write("policies.yaml", kBackedUpPolicies);
  const std::string backup_ = files_.path() + "/backup";
  const std::vector<Client::Request> watched_ = {{.client = "ana"},
                                                 {.client = "acme"},
                                                 {.client = "10.0.0.1", .policy = "address"},
                                                 {.client = "10.0.0.9", .policy = "address"}};
  const ServerProcess original_{{"--config", config_}};
};

// Each request of the load charges a client and the service, so a copy of one moment has as much of
// each.
TEST_F(BackupAndRestore, TakesOneMomentUnderLoadIntoADirectoryARedisAndACluster) {
  std::vector<Client::Request> crowd(200, {.policy = "crowd"});
  for (size_t i = 0; i < crowd.size(); ++i) crowd[i].client = std::to_string(i);
  Client client = ClientOf(original_);
  for (int i = 0; i < 500; ++i) ASSERT_TRUE(client.BatchAllow(crowd).ok());
  {
    const std::jthread load([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) client.BatchAllow(crowd).IgnoreError();
    });
    ASSERT_THAT(Transcript(RunSluice(original_.address(), {"backup", backup_})),
                ::testing::StartsWith("0 wrote "));
  }
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(backup_).permissions(), perms::owner_read | perms::owner_write);
  EXPECT_GT(std::filesystem::file_size(backup_), 1 << 20) << "it should take several pieces";

  const RedisServer redis;
  const RedisCluster cluster;
  for (const std::string& store : {files_.path() + "/state", redis.url(), cluster.url()}) {
    SCOPED_TRACE(store);
    { const ServerProcess first(Flags({"--store", store, "--restore", backup_})); }
    EXPECT_THAT(Refusal(store, backup_), ::testing::HasSubstr("--restore needs an empty"));
    const ServerProcess restored(Flags({"--store", store}));
    EXPECT_EQ(Remaining(restored, watched_), Remaining(original_, watched_));
    const std::vector<int64_t> remaining = Remaining(restored, crowd);
    int64_t used = 0;
    for (size_t i = 0; i < remaining.size(); i += 2) used += 1'000'000 - remaining[i];
    EXPECT_GE(used, 100'000);
    EXPECT_EQ(used, 1'000'000'000 - remaining[1]);
  }
}

TEST_F(BackupAndRestore, DamagedFileRestoresNothing) {
  ASSERT_EQ(RunSluice(original_.address(), {"backup", backup_}).exit_code, 0);
  std::ifstream file(backup_);
  const std::string good(std::istreambuf_iterator<char>(file), {});
  std::vector<std::string> bad = {"", good.substr(0, 20), good.substr(0, good.size() - 1),
                                  good + "\n"};
  for (const size_t at : {size_t{9}, size_t{20}, size_t{130}, good.size() / 2, good.size() - 1}) {
    bad.emplace_back(good)[at] ^= 1;
  }
  const RedisServer redis;
  const std::string directory = files_.path() + "/state";
  for (const std::string& bytes : bad) {
    for (const std::string& store : {directory, redis.url()}) {
      EXPECT_THAT(Refusal(store, files_.Write("bad", bytes)),
                  ::testing::MatchesRegex("1 .*/bad (is|was) .*"));
    }
  }
  EXPECT_EQ(redis.Run({"DBSIZE"}), "0");
  const ServerProcess restored(Flags({"--store", directory, "--restore", backup_}));
  EXPECT_EQ(Remaining(restored, watched_), Remaining(original_, watched_));
}

TEST_F(BackupAndRestore, FailedBackupSaysWhyAndKeepsTheLastOne) {
  const std::string old = files_.Write("backup", "yesterday's");
  const ServerProcess in_memory({"--store", "memory"});
  EXPECT_THAT(Transcript(RunSluice(in_memory.address(), {"backup", old})),
              ::testing::HasSubstr("--store is a directory"));
  EXPECT_THAT(Transcript(RunSluice(original_.address(), {"backup", old + "/x"})),
              ::testing::HasSubstr("Not a directory"));
  EXPECT_EQ(std::filesystem::file_size(old), 11);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(files_.path()), {}), 2);
}

}  // namespace
}  // namespace sluice::testing
