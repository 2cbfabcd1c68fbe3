#include <csignal>
#include <cstdint>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/integration/cli/run_sluice.h"

namespace sluice::testing {
namespace {

// Each of 20 clients may make one request.
class CliBench : public ::testing::TestWithParam<std::string> {
 protected:
  std::vector<std::string> Arguments(const std::vector<std::string>& more) const {
    std::vector<std::string> arguments = {"bench",     "--mode", GetParam(),
                                          "--clients", "20",     "--json"};
    if (GetParam() == "batch" || GetParam() == "stream") arguments.emplace_back("--batch=10");
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
  }

  nlohmann::json Bench(const std::vector<std::string>& more) const {
    const Finished bench = RunSluice(server_.address(), Arguments(more));
    EXPECT_EQ(bench.exit_code, 0);
    EXPECT_EQ(bench.err, "");
    return nlohmann::json::parse(bench.out);
  }

  nlohmann::json ServersCounts() const {
    return nlohmann::json::parse(RunSluice(server_.address(), {"status", "--json"}).out)
        .at("policies")
        .at(0);
  }

  ServerProcess server_{{"--burst", "1", "--refill-every", "1d", "--store", "memory"}};
};

TEST_P(CliBench, CountsWhatTheServerCounts) {
  const nlohmann::json report = Bench({"--duration=200ms", "--connections=2", "--in-flight=3"});
  const int64_t decisions = report.at("decisions");
  EXPECT_GT(decisions, 0);
  EXPECT_EQ(report.at("errors"), 0);
  EXPECT_NEAR(report.at("decisions_per_second"),
              static_cast<double>(decisions) / report.at("seconds").get<double>(), 1);
  EXPECT_GT(report.at("p50_us"), 0);
  EXPECT_GE(report.at("p99_us"), report.at("p50_us"));
  EXPECT_GE(report.at("p999_us"), report.at("p99_us"));
  EXPECT_GE(report.at("max_us"), report.at("p999_us"));

  const nlohmann::json counts = ServersCounts();
  const bool spends = GetParam() != "retry-after";
  EXPECT_EQ(report.at("allowed"), spends ? counts.at("allowed").get<int64_t>() : decisions);
  EXPECT_EQ(report.at("refused"), counts.at("refused"));
}

TEST_P(CliBench, KeepsToAFixedRate) {
  const nlohmann::json report = Bench({"--duration=300ms", "--rate=100", "--distribution=zipf"});
  EXPECT_GT(report.at("decisions"), 0);
  EXPECT_LE(report.at("decisions"), 30);
}

class SlowCliBench : public CliBench {};

TEST_P(SlowCliBench, ReportsAServerThatDies) {
  std::vector<std::string> command = Arguments({"--duration=3s", "--server", server_.address()});
  command.insert(command.begin(), Program("sluice"));
  Process bench(command);
  ASSERT_TRUE(Eventually([&] { return ServersCounts().at("refused") > 0; }));
  server_.process().Signal(SIGKILL);
  EXPECT_EQ(bench.Wait(), 1);
  EXPECT_GT(nlohmann::json::parse(bench.out()).at("errors"), 0);
  EXPECT_THAT(bench.err(), ::testing::HasSubstr(server_.address()));
}

INSTANTIATE_TEST_SUITE_P(Modes, CliBench,
                         ::testing::Values("unary", "retry-after", "batch", "stream", "client",
                                           "blocking"));
INSTANTIATE_TEST_SUITE_P(Modes, SlowCliBench, ::testing::Values("unary", "stream", "client"));

TEST(CliBenchFlags, ABadOneIsNamed) {
  const ServerProcess server;
  for (const std::string flag :
       {"--mode=fast", "--batch=2", "--batch=4097", "--in-flight=0", "--clients=-1", "--rate=1e3",
        "--duration=0", "--policy=missing"}) {
    const Finished bench = RunSluice(server.address(), {"bench", flag});
    EXPECT_EQ(bench.exit_code, 2) << flag;
    EXPECT_THAT(bench.err, ::testing::HasSubstr(flag.substr(2, flag.find('=') - 2)));
  }
}

}  // namespace
}  // namespace sluice::testing
