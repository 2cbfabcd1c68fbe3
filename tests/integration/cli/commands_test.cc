#include <csignal>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/integration/cli/run_sluice.h"

namespace sluice::testing {
namespace {

using Arguments = std::vector<std::string>;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class Cli : public ::testing::Test {
 protected:
  void Serve(Arguments flags = {}) {
    flags.insert(flags.end(), {"--clock", "caller"});
    server_.emplace(flags);
  }

  std::string Sluice(const Arguments& arguments) {
    return Transcript(RunSluice(server_->address(), arguments));
  }

  std::string At(const std::string& time, Arguments arguments) {
    arguments.insert(arguments.end(), {"--time", time});
    return Sluice(arguments);
  }

  std::optional<ServerProcess> server_;
};

TEST_F(Cli, ABucketKeepsPartEarnedTime) {
  Serve({"--burst", "2", "--refill-every", "10", "--global-limit", "100", "--window", "60"});
  EXPECT_EQ(At("0", {"allow", "ana"}), "0 allowed, 1 remaining\n");
  EXPECT_EQ(At("1", {"allow", "ana"}), "0 allowed, 0 remaining\n");
  EXPECT_EQ(At("2", {"allow", "ana"}), "1 refused by limit \"client\": retry after 8s\n");
  EXPECT_EQ(At("2", {"retry-after", "ana"}), "0 8\n");
  EXPECT_EQ(At("15", {"allow", "ana"}), "0 allowed, 0 remaining\n");
  EXPECT_EQ(At("15", {"retry-after", "ana"}), "0 5\n");
  EXPECT_EQ(At("19.75", {"retry-after", "ana"}), "0 0.25\n");
  EXPECT_EQ(At("20", {"retry-after", "ana"}), "0 0\n");
}

TEST_F(Cli, AllClientsShareTheWindow) {
  Serve({"--burst", "5", "--refill-every", "1", "--global-limit", "3", "--window", "10"});
  EXPECT_THAT(At("0", {"allow", "a"}), StartsWith("0 allowed"));
  EXPECT_THAT(At("0", {"allow", "b"}), StartsWith("0 allowed"));
  EXPECT_THAT(At("1", {"allow", "c"}), StartsWith("0 allowed"));
  EXPECT_EQ(At("2", {"allow", "d"}), "1 refused by limit \"service\": retry after 8s\n");
  EXPECT_EQ(At("2", {"retry-after", "d"}), "0 8\n");
}

TEST_F(Cli, TimesAreExactToTheMicrosecondUpTo2150) {
  Serve();
  At("5680281500.000001", {"allow", "ana", "--cost", "2"});
  EXPECT_EQ(At("5680281510", {"retry-after", "ana"}), "0 0.000001\n");
}

TEST_F(Cli, PrintsJson) {
  Serve({"--burst", "1", "--refill-every", "1500ms"});
  EXPECT_EQ(At("0", {"allow", "ana", "--json"}),
            R"(0 {"allowed":true,"retry_after":0,"remaining":0,"limit":"",)"
            R"("exceeds_capacity":false,"degraded":false,"limits":[]})"
            "\n");
  EXPECT_EQ(At("0", {"retry-after", "ana", "--json", "--detail"}),
            R"(0 {"retry_after":1.5,"remaining":0,"limit":"client","exceeds_capacity":false,)"
            R"("degraded":false,"limits":[{"policy":"default","name":"client","capacity":1,)"
            R"("remaining":0,"retry_after":1.5,"reset_after":1.5,"shadow":false}]})"
            "\n");
  EXPECT_EQ(At("0", {"adjust", "ana", "-1", "--json"}), "0 {\"remaining\":1}\n");
  EXPECT_EQ(Sluice({"reset", "ana", "--json"}), "0 {}\n");
  EXPECT_THAT(Sluice({"status", "--json"}),
              HasSubstr(R"("policies":[{"name":"default","allowed":1,"refused":0,)"));
}

TEST_F(Cli, MoreChargesAreMadeAllOrNone) {
  Serve();
  EXPECT_THAT(At("0", {"allow", "--also", "default:2=2001:db8::1", "ana", "--detail"}),
              AllOf(StartsWith("0 allowed"), ContainsRegex("default +service +97 of 100 +0s +1m")));
  EXPECT_THAT(At("0", {"allow", "bo", "--also", "=cy", "--also", "default=2001:db8::1"}),
              StartsWith("1 refused"));
  EXPECT_THAT(At("0", {"allow", "bo", "--cost", "2"}), StartsWith("0 allowed"));
}

TEST_F(Cli, WaitsUnlessTheRequestCannotPassInTime) {
  Serve();
  At("0", {"allow", "ana", "--cost", "2"});
  EXPECT_EQ(At("0", {"allow", "ana", "--cost", "3", "--wait"}),
            "1 refused by limit \"client\": the cost exceeds its capacity\n");
  EXPECT_THAT(At("0", {"allow", "ana", "--max-wait", "9s"}), StartsWith("1 refused"));
  EXPECT_EQ(At("9.95", {"allow", "ana", "--wait"}), "0 allowed, 0 remaining\n");
}

TEST_F(Cli, AdjustsAndResets) {
  Serve();
  EXPECT_EQ(At("0", {"adjust", "ana", "2"}), "0 0 remaining\n");
  EXPECT_EQ(At("0", {"adjust", "ana", "--amount", "-1"}), "0 1 remaining\n");
  EXPECT_EQ(Sluice({"reset", "ana"}), "0 reset \"ana\"\n");
  EXPECT_EQ(At("0", {"allow", "ana", "--cost", "0"}), "0 allowed, 2 remaining\n");
}

TEST_F(Cli, StatusShowsAHostileNameAsText) {
  Serve();
  for (int i = 0; i < 4; ++i) At("0", {"allow", "\x1b[2J\nroot"});
  EXPECT_THAT(Sluice({"status"}), AllOf(StartsWith("0 Server  "), ContainsRegex("default +2 +2\n"),
                                        HasSubstr("\\x1b[2J\\nroot"), Not(HasSubstr("\x1b"))));
}

TEST_F(Cli, BadInputIsNamedAndChangesNothing) {
  Serve();
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"allow"}, "CLIENT"},
      {{"allow", "", "--time", "0"}, "client"},
      {{"allow", "\xff", "--time", "0"}, "UTF-8"},
      {{"allow", std::string(4097, 'x'), "--time", "0"}, "4,096"},
      {{"allow", "ana"}, "time"},
      {{"allow", "ana", "--time", "-1"}, "--time"},
      {{"allow", "ana", "--time", "5680281601"}, "--time"},
      {{"allow", "ana", "--time", "nan"}, "--time"},
      {{"allow", "ana", "--time", "0", "--policy", "missing"}, "missing"},
      {{"allow", "ana", "--cost", "1.5"}, "--cost"},
      {{"allow", "ana", "--cost", "-1"}, "cost"},
      {{"allow", "ana", "--also", "login:bo"}, "POLICY=CLIENT"},
      {{"allow", "ana", "--timeout", "soon"}, "--timeout"},
      {{"allow", "ana", "--timeout", "0"}, "timeout"},
      {{"allow", "ana", "--server", "nowhere"}, "HOST:PORT"},
      {{"allow", "ana", "--brust", "1"}, "--brust"},
      {{"adjust", "ana"}, "amount"},
      {{"alow", "ana"}, "alow"}};
  for (const auto& [arguments, cause] : cases) {
    EXPECT_THAT(Sluice(arguments), AllOf(StartsWith("2 sluice: "), HasSubstr(cause)));
  }
  EXPECT_EQ(At("0", {"allow", "ana"}), "0 allowed, 1 remaining\n");
}

TEST_F(Cli, WithNoAnswerItSaysWhereItTried) {
  Serve();
  const auto names_server = AllOf(StartsWith("2 sluice: "), HasSubstr(server_->address()));
  const std::vector<Arguments> commands = {{"allow", "a"},
                                           {"allow", "a", "--wait"},
                                           {"retry-after", "a"},
                                           {"adjust", "a", "1"},
                                           {"reset", "a"},
                                           {"status"},
                                           {"bench"}};
  server_->process().Signal(SIGSTOP);
  for (Arguments command : commands) {
    command.insert(command.end(), {"--timeout", "50ms"});
    EXPECT_THAT(Sluice(command), AllOf(names_server, HasSubstr("no answer in time")));
  }
  server_->process().Signal(SIGKILL);
  server_->process().Wait();
  for (const Arguments& command : commands) {
    EXPECT_THAT(Sluice(command), AllOf(names_server, HasSubstr("refused")));
  }
}

TEST_F(Cli, TakesFlagsBeforeTheCommandAndNamesThePortThatItNeeds) {
  const ServerProcess server({"--http-listen", "127.0.0.1:0"});
  EXPECT_EQ(Transcript(RunSluice("nowhere:1", {"--server", server.address(), "allow", "ana"})),
            "0 allowed, 1 remaining\n");
  EXPECT_THAT(Transcript(RunSluice(server.http_address(), {"allow", "ana"})),
              AllOf(StartsWith("2 "), HasSubstr("--listen")));
}

TEST_F(Cli, ReachesAUnixSocket) {
  const TempDir folder;
  Serve({"--listen", "unix:" + folder.Path("socket")});
  EXPECT_EQ(At("0", {"allow", "ana"}), "0 allowed, 1 remaining\n");
}

TEST(CliHelp, GivesTheVersionAndTheUsage) {
  const std::string sluice = Program("sluice");
  EXPECT_EQ(Transcript(RunToEnd({sluice, "--version"})), "0 sluice " SLUICE_VERSION "\n");
  EXPECT_THAT(Transcript(RunToEnd({sluice})), AllOf(StartsWith("2 "), HasSubstr("retry-after")));
  EXPECT_THAT(Transcript(RunToEnd({sluice, "allow", "--help"})),
              AllOf(StartsWith("0 "), HasSubstr("--wait"), HasSubstr("SLUICE_SERVER")));
}

}  // namespace
}  // namespace sluice::testing
