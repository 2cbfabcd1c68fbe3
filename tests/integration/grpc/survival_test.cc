#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tests/integration/grpc/stubs.h"

namespace sluice::testing {
namespace {

constexpr int64_t kBurst = 1'000'000;
constexpr int64_t kServiceLimit = 1'000'000'000;

// Makes one request each for the `count` clients from number `first` on.
void Introduce(const Stubs& stubs, int first, int count) {
  v1::BatchAllowRequest batch;
  for (int i = 0; i < 4000; ++i) batch.add_requests();
  for (int next = first; next < first + count;) {
    for (v1::AllowRequest& request : *batch.mutable_requests())
      request.set_client(std::to_string(next++));
    v1::BatchAllowResponse reply;
    ASSERT_TRUE(stubs.limiter->BatchAllow(stubs.Context().get(), batch, &reply).ok());
  }
}

// Charges ana and bo together until the server is gone, and returns how many times it was answered.
int64_t LoadUntilKilled(const Stubs& stubs, const v1::StreamAllowRequest& message) {
  const auto context = stubs.Context();
  const auto stream = stubs.limiter->StreamAllow(context.get());
  int64_t answered = 0;
  for (v1::StreamAllowResponse reply; stream->Write(message) && stream->Read(&reply);) {
    for (const v1::AllowResponse& response : reply.responses())
      answered += response.allowed() ? 1 : 0;
  }
  return answered;
}

TEST(SlowSurvival, TwoHundredKillsLoseNoAnsweredDecision) {
  const TempDir state;
  const std::vector<std::string> flags = {"--burst",        std::to_string(kBurst),
                                          "--refill-every", "50m",
                                          "--store",        state.path(),
                                          "--global-limit", std::to_string(kServiceLimit),
                                          "--window",       "1d"};
  constexpr int kBystanders = 200'000;
  Introduce(Stubs(ServerProcess(flags).address()), 0, kBystanders);
  constexpr int kPerMessage = 20;
  v1::StreamAllowRequest message;
  for (int i = 0; i < kPerMessage; ++i) {
    *message.add_requests() = Parse<v1::AllowRequest>("client: 'ana' also { client: 'bo' }");
  }

  std::mt19937 random(1);
  int64_t answered = 0;  // For ana, since her last reset.
  int64_t service_used = kBystanders;
  for (int kill = 0; kill <= 200; ++kill) {
    ServerProcess server(flags);
    const Stubs stubs(server.address());
    const auto seen = stubs.RetryAfter("client: 'ana' also { client: 'bo' } detail: true");
    ASSERT_EQ(seen->limits_size(), 3) << seen.status.error_message();
    const int64_t used = kBurst - seen->limits(0).remaining();
    ASSERT_GE(used, answered) << "after kill " << kill;
    ASSERT_LE(used, answered + kPerMessage) << "only one message was ever unanswered";
    ASSERT_EQ(kBurst - seen->limits(2).remaining(), kill == 0 ? 0 : used + 7);
    service_used += 2 * used;
    ASSERT_EQ(kServiceLimit - seen->limits(1).remaining(), service_used);
    ASSERT_EQ(stubs.Status()->store().clients() - (used > 0 ? 1 : 0) - (kill > 0 ? 1 : 0),
              kBystanders);

    ASSERT_TRUE(stubs.Reset("client: 'ana'").status.ok() &&
                stubs.Reset("client: 'bo'").status.ok());
    ASSERT_TRUE(stubs.Adjust("client: 'bo' amount: 7").status.ok());
    service_used += 7;
    std::thread killer([&, delay = std::chrono::microseconds(random() % 40'000)] {
      std::this_thread::sleep_for(delay);
      server.process().Signal(SIGKILL);
    });
    answered = LoadUntilKilled(stubs, message);
    killer.join();
    server.process().Wait();
  }
}

int CountFiles(const std::string& directory, absl::string_view extension) {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(directory)) {
    count += file.path().extension().string() == extension ? 1 : 0;
  }
  return count;
}

// Kills the server `delay` after it has begun a snapshot. Returns whether that was still under way.
bool KillInSnapshot(Process& server, const std::string& state, std::chrono::microseconds delay) {
  const auto newest_snapshot = [&] {
    std::filesystem::path newest;
    for (const auto& file : std::filesystem::directory_iterator(state)) {
      if (file.path().extension() == ".snapshot") newest = std::max(newest, file.path());
    }
    return newest;
  };
  const std::filesystem::path last = newest_snapshot();
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (newest_snapshot() == last && std::chrono::steady_clock::now() < give_up) {
  }
  std::this_thread::sleep_for(delay);
  server.Signal(SIGKILL);
  server.Wait();
  return CountFiles(state, ".log") > 1;
}

// A file system of a fixed size, in a mount namespace of its own.
class Volume {
 public:
  explicit Volume(int64_t bytes)
      : holder_({"unshare", "--map-root-user", "--mount", "sh", "-c",
                 absl::StrCat("mount -t tmpfs -o size=", bytes, " none ", folder_.path(),
                              " && echo mounted && exec sleep infinity")}) {
    Eventually([&] { return !holder_.out().empty() || !holder_.Running(); });
    if (holder_.out().empty()) throw std::runtime_error(holder_.err());
  }

  std::string path() const {
    return absl::StrCat("/proc/", holder_.pid(), "/root", folder_.path());
  }

 private:
  const TempDir folder_;
  Process holder_;
};

TEST(SlowSurvival, KillsDuringSnapshotsOnTheSmallestVolumeLoseNothing) {
  constexpr int kClients = 1'000'000;
  constexpr int kPerMessage = 1000;
  const TempDir folder;
  const std::string config = folder.Write("policies.yaml", R"(policies: {default: {limits: {
      client: {algorithm: fixed_window, limit: 1000000, window: 1d}}}})");
  const auto introduce = [&](const std::string& store) {
    const ServerProcess server({"--config", config, "--store", store});
    Introduce(Stubs(server.address()), 0, kClients);
    return Stubs(server.address()).Status()->store().memory_bytes();
  };
  // The least that docs/operations.md allows.
  const Volume volume(2 * introduce("memory") + (64 << 20));
  const std::string state = volume.path();
  introduce(state);
  v1::StreamAllowRequest message;
  for (int i = 0; i < kPerMessage; ++i) message.add_requests()->set_client(std::to_string(i));

  std::mt19937 random(1);
  int64_t least_used = 1;
  int kills_in_snapshots = 0;
  for (int round = 0; round < 15; ++round) {
    ServerProcess server({"--config", config, "--store", state});
    const Stubs stubs(server.address());
    ASSERT_EQ(stubs.Status()->store().clients(), kClients);
    const int64_t used = kBurst - stubs.RetryAfter("client: '0'")->remaining();
    ASSERT_THAT(used, ::testing::AnyOf(least_used, least_used + 1)) << "in round " << round;
    ASSERT_EQ(kBurst - stubs.RetryAfter("client: '999'")->remaining(), used);

    const auto kill = [&](Process& victim) {
      const std::chrono::microseconds delay(random() % 20'000);
      kills_in_snapshots += KillInSnapshot(victim, state, delay) ? 1 : 0;
      EXPECT_THAT(victim.err(), ::testing::Not(HasSubstr("error")));
    };
    std::thread killer([&] { kill(server.process()); });
    least_used = used + LoadUntilKilled(stubs, message) / kPerMessage;
    killer.join();
    Process starting(
        {Program("sluiced"), "--listen", "127.0.0.1:0", "--config", config, "--store", state});
    kill(starting);
  }
  EXPECT_GE(kills_in_snapshots, 15);
}

TEST(SlowSurvival, KillsDuringTheMigrationLoseNothing) {
  const std::string samples = SLUICE_SOURCE_DIR "/tests/core/store/samples/";
  std::mt19937 random(1);
  int kills_in_migration = 0;
  for (int round = 0; round < 500 && kills_in_migration < 20; ++round) {
    const TempDir state;
    std::filesystem::copy(samples + "format_1_reloaded", state.path());
    std::vector<std::string> flags = {"--config", samples + "policies.yaml",
                                      "--clock",  "caller",
                                      "--store",  state.path(),
                                      "--listen", "127.0.0.1:0"};
    std::vector<std::string> command = flags;
    command.insert(command.begin(), Program("sluiced"));
    Process migrating(command);
    const std::chrono::microseconds delay(random() % 2000);
    kills_in_migration += KillInSnapshot(migrating, state.path(), delay) ? 1 : 0;

    const ServerProcess server(flags);
    const Stubs stubs(server.address());
    ASSERT_EQ(stubs.Status()->store().clients(), 111);
    const auto seen =
        stubs.RetryAfter("policy: 'quota' client: 'acme' time {seconds: 60} detail: true");
    ASSERT_EQ(seen->limits(0).remaining(), 600);
  }
  EXPECT_EQ(kills_in_migration, 20);
}

TEST(SlowSurvival, NeitherCompressedNorEverLargerMessagesPileUp) {
  ServerProcess server({"--store", "memory", "--threads", "1"});
  const Stubs stubs(server.address());
  const auto context = stubs.Context();
  context->set_compression_algorithm(GRPC_COMPRESS_GZIP);
  v1::AllowRequest inflating;
  inflating.set_client(std::string(200 << 20, 'x'));
  v1::AllowResponse refusal;
  EXPECT_EQ(stubs.limiter->Allow(context.get(), inflating, &refusal).error_code(),
            grpc::UNIMPLEMENTED);

  v1::BatchAllowRequest batch;
  for (int i = 0; i < 1000; ++i) {
    v1::AllowRequest& last = *batch.add_requests();
    last.set_client(std::string(200'000, 'x'));
    v1::BatchAllowResponse reply;
    ASSERT_TRUE(stubs.limiter->BatchAllow(stubs.Context().get(), batch, &reply).ok());
    last.set_client("ana");
  }
  EXPECT_LT(PeakResidentBytes(server.process().pid()), 100 << 20);
}

TEST(SlowSurvival, AHundredTimesMoreClientsThanFitStayWithinTheCap) {
  const TempDir folder;
  for (const char* limit : {"token_bucket", "sliding_window"}) {
    const std::string config = folder.Write(
        "policies.yaml", "policies: {default: {limits: {a: {limit: 10, window: 1h, algorithm: " +
                             std::string(limit) + "}}}}");
    ServerProcess server({"--config", config, "--max-memory", "2MiB", "--threads", "1"});
    const Stubs stubs(server.address());
    ASSERT_TRUE(stubs.Allow("client: 'ana' cost: 10")->allowed());
    Introduce(stubs, 0, 200'000);
    const int64_t fit = stubs.Status()->store().clients();
    ASSERT_LT(fit, 100'000);
    Introduce(stubs, 200'000, static_cast<int>(100 * fit));

    EXPECT_FALSE(stubs.Allow("client: 'ana'")->allowed());
    EXPECT_TRUE(stubs.Allow("client: 'newcomer' cost: 10")->allowed());
    EXPECT_NEAR(stubs.Status()->store().largest_forgotten_share(), 0.1, 0.01);
    EXPECT_LE(stubs.Status()->store().memory_bytes(), 2 << 20);
    // The overhead that docs/operations.md gives.
    EXPECT_LT(PeakResidentBytes(server.process().pid()), (2 + 64) << 20);
    EXPECT_TRUE(Eventually(
        [&] { return server.process().err().find("--max-memory") != std::string::npos; }));
  }
}

TEST(SlowSurvival, LogsThatOutgrowTheCapTogetherKeepTheProcessWithinIt) {
  const TempDir folder;
  const std::string config = folder.Write(
      "policies.yaml",
      "policies: {default: {limits: {a: {algorithm: sliding_window, limit: 99, window: 1h}}}}");
  ServerProcess server({"--config", config, "--max-memory", "256MiB", "--store", "memory"});
  const Stubs stubs(server.address());
  for (int round = 0; round < 7; ++round) Introduce(stubs, 0, 3'000'000);
  EXPECT_GT(stubs.Status()->store().overflows(), 0);
  EXPECT_LT(PeakResidentBytes(server.process().pid()), (256 + 64) << 20);
}

}  // namespace
}  // namespace sluice::testing
