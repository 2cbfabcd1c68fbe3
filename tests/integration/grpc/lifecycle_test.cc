#include <atomic>
#include <csignal>
#include <deque>
#include <filesystem>
#include <thread>

#include "tests/integration/grpc/stubs.h"
#include "tests/support/http2_client.h"

namespace sluice::testing {
namespace {

// What a server that must not start has to say.
std::string Complaint(std::vector<std::string> flags, std::vector<std::string> environment = {}) {
  flags.insert(flags.begin(), Program("sluiced"));
  environment.insert(environment.end(), {"SLUICE_LISTEN=127.0.0.1:0", "SLUICE_STORE=memory"});
  Process process(flags, environment);
  if (!Eventually([&] { return !process.Running() || !process.out().empty(); })) return "it hung";
  return process.Running() || process.Wait() == 0 ? "it started" : process.err();
}

TEST(Starting, ABadFlagIsNamed) {
  for (const char* value : {"0", "-1", "nan", "1e99", "10 parsecs", ""}) {
    EXPECT_THAT(Complaint({"--refill-every", "1", "--burst", value}), HasSubstr("--burst"));
    EXPECT_THAT(Complaint({"--global-limit", "1", "--window", value}), HasSubstr("--window"));
  }
  EXPECT_THAT(Complaint({"--burst", "2"}), HasSubstr("--burst needs --refill-every"));
  EXPECT_THAT(Complaint({"--window", "2"}), HasSubstr("--window needs --global-limit"));
  EXPECT_THAT(Complaint({"--burst", "99999", "--refill-every", "1d"}), HasSubstr("100 years"));
  EXPECT_THAT(Complaint({"--brust", "2"}), HasSubstr("--brust"));
  EXPECT_THAT(Complaint({"--clock", "wall"}), HasSubstr("--clock"));
  EXPECT_THAT(Complaint({"--max-memory", "lots"}), HasSubstr("--max-memory"));
  EXPECT_THAT(Complaint({"--listen", "127.0.0.1:99999"}), HasSubstr("--listen"));
  EXPECT_THAT(Complaint({"--store", "mysql://x"}), HasSubstr("--store"));
  EXPECT_THAT(Complaint({}, {"SLUICE_MAX_MEMORY=-1"}), HasSubstr("SLUICE_MAX_MEMORY"));
}

TEST(Starting, FlagsComeFromTheEnvironmentUnlessGiven) {
  const ServerProcess server({"--burst", "7"}, {"SLUICE_BURST=3", "SLUICE_REFILL_EVERY=1h"});
  EXPECT_EQ(Stubs(server.address()).Allow("client: 'ana'")->remaining(), 6);
}

TEST(Starting, NeverSharesAPortASocketOrADirectory) {
  const TempDir folder;
  const std::string socket = "unix:" + folder.Path("socket");
  const ServerProcess on_port({"--store", folder.Path("state")});
  EXPECT_THAT(Complaint({"--listen", on_port.address()}), HasSubstr("already in use"));
  EXPECT_THAT(Complaint({"--store", folder.Path("state")}), HasSubstr("another server is using"));
  for (int start = 0; start < 2; ++start) {  // The second finds the first's socket.
    const ServerProcess on_socket({"--listen", socket});
    EXPECT_THAT(Complaint({"--listen", socket}), HasSubstr("already in use"));
    EXPECT_TRUE(Stubs(socket).Allow("client: 'ana'")->allowed());
  }
}

TEST(Starting, AnOutsideAddressNeedsProtection) {
  for (const char* address : {"0.0.0.0:0", "[::]:0"}) {
    EXPECT_THAT(Complaint({"--listen", address}), HasSubstr("--allow-unauthenticated"));
    EXPECT_THAT(Complaint({"--http-listen", address}), HasSubstr("--allow-unauthenticated"));
  }
}

TEST(Starting, WithNoFlagsStateIsKeptInTheStateHome) {
  const TempDir home;
  for (const int remaining : {1, 0}) {
    Process server({Program("sluiced"), "--listen", "unix:" + home.Path("socket")},
                   {"STATE_DIRECTORY=", "XDG_STATE_HOME=" + home.path()});
    ASSERT_TRUE(Eventually([&] { return server.out().ends_with('\n'); }));
    EXPECT_THAT(server.err(), HasSubstr("no limits were given"));
    EXPECT_EQ(Stubs("unix:" + home.Path("socket")).Allow("client: 'ana'")->remaining(), remaining);
  }
  EXPECT_TRUE(std::filesystem::exists(home.Path("sluice/sluice.manifest")));
}

TEST(Serving, ConnectionsAndStreamsAreBounded) {
  const ServerProcess server({"--max-connections", "1"});
  {
    const Stubs first(server.address());
    const auto watch_context = first.Context();
    const auto watch = first.health->Watch(watch_context.get(), {});
    Health health;
    ASSERT_TRUE(watch->Read(&health));
    const auto context = first.Context();
    const auto stream = first.limiter->StreamAllow(context.get());
    v1::StreamAllowResponse reply;
    ASSERT_TRUE(stream->Write({}) && stream->Read(&reply));
    EXPECT_EQ(first.Raw("/sluice.v1.RateLimiter/StreamAllow", "").error_code(),
              grpc::RESOURCE_EXHAUSTED);
    EXPECT_EQ(Stubs(server.address()).Check().code(), grpc::UNAVAILABLE);
    context->TryCancel();
    watch_context->TryCancel();
  }
  EXPECT_TRUE(Eventually([&] { return Stubs(server.address()).Check().status.ok(); }));
}

TEST(Stopping, TurnsUnhealthyAnswersWhatItTookAndEndsStreams) {
  for (const int signal : {SIGTERM, SIGINT}) {
    const TempDir state;
    const std::vector<std::string> flags = {"--burst", "1000000", "--refill-every",
                                            "10m",     "--store", state.path()};
    ServerProcess server(flags);
    std::atomic<int64_t> answered = 0;
    {
      const Stubs stubs(server.address());
      const auto watch_context = stubs.Context();
      const auto watch = stubs.health->Watch(watch_context.get(), {});
      const auto idle_context = stubs.Context();
      const auto idle = stubs.limiter->StreamAllow(idle_context.get());
      Health health;
      ASSERT_TRUE(watch->Read(&health));
      EXPECT_EQ(health.status(), Health::SERVING);
      std::vector<std::thread> callers(4);
      for (std::thread& caller : callers) {
        caller = std::thread([&] {
          while (stubs.Allow("client: 'ana'")->allowed()) ++answered;
        });
      }
      ASSERT_TRUE(Eventually([&] { return answered > 200; }));

      server.process().Signal(signal);
      EXPECT_TRUE(watch->Read(&health));
      EXPECT_EQ(health.status(), Health::NOT_SERVING);
      EXPECT_EQ(watch->Finish().error_code(), grpc::UNAVAILABLE);
      EXPECT_EQ(idle->Finish().error_code(), grpc::UNAVAILABLE);
      for (std::thread& caller : callers) caller.join();
    }
    EXPECT_EQ(server.process().Wait(), 0) << server.process().err();
    const ServerProcess again(flags);
    EXPECT_EQ(Stubs(again.address()).RetryAfter("client: 'ana'")->remaining(),
              1'000'000 - answered);
  }
}

class Connections : public OnBothPorts {};
SLUICE_TEST_BOTH_PORTS(Connections);

TEST_P(Connections, AStopGivesEachCallItsAnswerOrUnavailableAndWaitsForNoIdlePeer) {
  const TempDir state;
  const std::vector<std::string> flags = {"--burst", "1000000", "--refill-every",
                                          "10m",     "--store", state.path()};
  ServerProcess server = Start(flags);
  Http2Client idle(AddressOf(server));
  const Stubs stubs(AddressOf(server));
  std::atomic<int64_t> answered = 0;
  std::vector<std::thread> callers(8);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      grpc::StatusCode code = grpc::OK;
      while ((code = stubs.Allow("client: 'ana'").code()) == grpc::OK) ++answered;
      EXPECT_EQ(code, grpc::UNAVAILABLE);
    });
  }
  EXPECT_TRUE(Eventually([&] { return answered > 500; }));
  server.process().Signal(SIGTERM);
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(server.process().Wait(), 0);
  EXPECT_EQ(Stubs(ServerProcess(flags).address()).RetryAfter("client: 'ana'")->remaining(),
            1'000'000 - answered);
}

TEST_P(Connections, OldOnesAreReplacedAndNoCallIsLost) {
  const ServerProcess server =
      Start({"--burst", "100000000", "--refill-every", "30s", "--max-connection-age", "1s"});
  const Stubs stubs(AddressOf(server));
  std::atomic<bool> over = false;
  std::thread caller([&] {
    while (!over) ASSERT_EQ(stubs.Allow("client: 'ana'").code(), grpc::OK);
  });
  for (int generation = 0; generation < 2; ++generation) {
    Http2Client witness(AddressOf(server));
    EXPECT_TRUE(witness.ReadUntil([&] { return !witness.last_streams.empty(); }));
  }
  over = true;
  caller.join();
}

TEST(Serving, AnOldStreamEndsWithNothingDecidedButUnanswered) {
  const ServerProcess server({"--max-connection-age", "1s"});
  const Stubs stubs(server.address());
  const auto context = stubs.Context();
  EXPECT_EQ(stubs.limiter->StreamAllow(context.get())->Finish().error_code(), grpc::UNAVAILABLE);
  EXPECT_EQ(context->GetServerTrailingMetadata().count("sluice-unanswered"), 1);
}

TEST_P(Connections, APingEachSecondIsWelcomeEvenIfItIsEarly) {
  const ServerProcess server = Start({});
  Http2Client client(AddressOf(server));
  for (int i = 0; i < 5; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    ASSERT_TRUE(client.Ping());
  }
  EXPECT_TRUE(client.last_streams.empty());
}

TEST(Serving, HangsUpOnTheOnePeerWhoseCallsAreAllOverBeforeTheirTurn) {
  ServerProcess server;
  Http2Client bystander(server.address());
  Http2Client hasty(server.address());
  EXPECT_TRUE(Eventually([&] {
    std::string calls;
    for (int i = 0; i < 500; ++i) {
      calls += hasty.Headers(http2::GrpcFields("/sluice.v1.RateLimiter/Allow"));
      http2::Append({http2::kReset, 0, hasty.latest_stream(), http2::BigEndian(http2::kCancel)},
                    calls);
    }
    hasty.Send(calls);
    return !hasty.Ping();
  }));
  EXPECT_TRUE(Logs(server, "hung up on ipv4:127.0.0.1:"));
  EXPECT_TRUE(bystander.Ping());
}

TEST(Serving, ConnectionsLeaveDescriptorsForReloadsAndProbes) {
  const TempDir folder;
  const std::string config = folder.Write(
      "policies.yaml", "policies: {a: {limits: {a: {algorithm: gcra, limit: 1, window: 1s}}}}");
  const std::string grpc = "127.0.0.1:" + std::to_string(FreePort());
  const std::string http = "127.0.0.1:" + std::to_string(FreePort());
  Process server({"prlimit", "--nofile=256", Program("sluiced"), "--store", folder.Path("state"),
                  "--threads", "2", "--config", config, "--listen", grpc, "--http-listen", http});
  ASSERT_TRUE(Eventually([&] { return !server.out().empty(); }));
  std::deque<HttpConnection> idlers;
  for (int i = 0; i < 400; ++i) idlers.emplace_back(i % 2 == 0 ? grpc : http);
  server.Signal(SIGHUP);
  EXPECT_TRUE(
      Eventually([&] { return server.err().find("reloaded the policies") != std::string::npos; }));
  EXPECT_EQ(HttpConnection(http).Call("GET /healthz").status, 200);
  EXPECT_THAT(server.err(), ::testing::Not(HasSubstr("Too many open files")));
}

TEST(Serving, AUnixSocketHasTheModeThatItIsGiven) {
  const TempDir folder;
  const ServerProcess server({"--listen", "unix:" + folder.Path("a"), "--http-listen",
                              "unix:" + folder.Path("b"), "--socket-mode", "0666"});
  for (const char* name : {"a", "b"}) {
    EXPECT_EQ(std::filesystem::status(folder.Path(name)).permissions(),
              std::filesystem::perms{0666});
    EXPECT_TRUE(Stubs("unix:" + folder.Path(name)).Allow("client: 'ana'")->allowed());
  }
  EXPECT_THAT(Complaint({"--socket-mode", "rw"}), HasSubstr("--socket-mode"));
}

TEST(Stopping, GoesOnServingThroughTheDrainDelay) {
  ServerProcess server({"--drain-delay", "1m"});
  const Stubs stubs(server.address());
  server.process().Signal(SIGTERM);
  ASSERT_TRUE(Eventually([&] { return stubs.Check()->status() == Health::NOT_SERVING; }));
  EXPECT_TRUE(stubs.Allow("client: 'ana'")->allowed());
}

}  // namespace
}  // namespace sluice::testing
