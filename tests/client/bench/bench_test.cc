#include <chrono>
#include <map>
#include <string>

#include "client/bench/bench.h"
#include "client/bench/client_names.h"
#include "client/bench/histogram.h"
#include "client/bench/run.h"
#include "gtest/gtest.h"
#include "tests/client/library/scripted_server.h"

namespace sluice::bench {
namespace {

using std::chrono::milliseconds;
using std::chrono::nanoseconds;

std::map<std::string, int> Draw(ClientNames names, int count) {
  std::map<std::string, int> drawn;
  std::string name;
  for (int i = 0; i < count; ++i) {
    names.Next(name);
    EXPECT_EQ(name.size(), 14);
    ++drawn[name];
  }
  return drawn;
}

TEST(ClientNames, UniformOnesVisitEveryClientEquallyOften) {
  for (const int clients : {1, 2, 3, 4, 6, 30, 1000}) {
    const auto drawn = Draw({clients, Distribution::kUniform}, 3 * clients);
    EXPECT_EQ(drawn.size(), clients);
    for (const auto& [name, count] : drawn) EXPECT_EQ(count, 3) << name;
  }
  EXPECT_EQ(Draw({ClientNames::kMaxClients, Distribution::kUniform}, 100).size(), 100);
}

TEST(ClientNames, ZipfOnesFavourAFew) {
  auto drawn = Draw({100, Distribution::kZipf}, 10'000);
  EXPECT_GT(drawn["user0000000000"], 5 * drawn["user0000000009"]);
  EXPECT_LT(drawn.rbegin()->first, "user0000000100");
  EXPECT_EQ(Draw({1, Distribution::kZipf}, 10).size(), 1);
}

TEST(Histogram, RoundsEveryLatencyUpByLessThanOnePercent) {
  for (int64_t nanos = 0; nanos < int64_t{1} << 61; nanos += nanos / 3 + 1) {
    Histogram histogram;
    histogram.Add(nanoseconds(nanos));
    EXPECT_GE(histogram.Percentile(0.5).count(), nanos);
    EXPECT_LE(histogram.Percentile(0.5).count(), nanos + nanos / 100);
  }
}

TEST(Histogram, GivesNearestRanks) {
  Histogram histogram;
  EXPECT_EQ(histogram.Percentile(0.99).count(), 0);
  for (int nanos = 1; nanos <= 200; ++nanos) histogram.Add(nanoseconds(nanos));
  EXPECT_EQ(histogram.Percentile(0.5).count(), 100);
  EXPECT_EQ(histogram.Percentile(0.99).count(), 198);
  EXPECT_EQ(histogram.Percentile(0.999).count(), 200);
}

TEST(BenchRun, AtAFixedRateALateCallKeepsItsTurn) {
  bench::Run run({.batch = 10, .rate = 100, .duration = milliseconds(300)});
  run.Start();
  const Clock::time_point start = run.end() - milliseconds(300);
  const Clock::time_point late = start + milliseconds(299);
  EXPECT_EQ(run.NextDue(late), start);
  EXPECT_EQ(run.NextDue(late), start + milliseconds(100));
  EXPECT_EQ(run.NextDue(late), start + milliseconds(200));
  EXPECT_EQ(run.NextDue(late), std::nullopt);
}

TEST(BenchRun, TimesAServerThatSendsEmptyReplies) {
  const testing::ScriptedServer server([](const auto&, auto&, v1::StreamAllowResponse& reply) {
    reply.Clear();
    return grpc::Status::OK;
  });
  const Plan plan = {.server = {.server = server.address(), .timeout = std::chrono::seconds(60)},
                     .mode = Mode::kStream,
                     .batch = 5,
                     .duration = milliseconds(200)};
  const Counts counts = Bench(plan, [](const Results&) {}).value().counts;
  EXPECT_GT(counts.decisions(), 0);
  EXPECT_EQ(counts.decisions(), server.names().size());
}

}  // namespace
}  // namespace sluice::bench
