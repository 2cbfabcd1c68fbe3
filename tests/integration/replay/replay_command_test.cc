#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/support/browser.h"
#include "tests/support/doc_block.h"
#include "tests/support/process.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kPolicies[] = R"(
policies:
  tight: {limits: {bucket: {algorithm: token_bucket, burst: 2, refill_every: 10s}}}
  loose: {limits: {window: {algorithm: sliding_window, limit: 9, window: 1m}}}
)";

// At 0, 1, 15 and 2 seconds, as servers in three time zones write them.
std::string FourRequests(const std::string& client) {
  std::string log;
  for (const char* time :
       {"12:00:00 +0000", "14:00:01 +0200", "12:00:15 +0000", "05:00:02 -0700"}) {
    log += client + " - - [10/Oct/2026:" + time + "] \"GET / HTTP/1.1\" 200 5 \"-\" \"curl\"\r\n";
  }
  return log;
}

class ReplayCommand : public ::testing::Test {
 protected:
  Finished Replay(std::vector<std::string> arguments, const std::string& input = "") const {
    arguments.insert(arguments.begin(), {Program("sluice"), "replay", "--config", config_});
    return RunToEnd(arguments, {}, input);
  }

  void ExpectError(const std::vector<std::string>& arguments, const std::string& cause) const {
    const Finished run = Replay(arguments);
    EXPECT_EQ(run.exit_code, 2);
    EXPECT_THAT(run.err, HasSubstr(cause));
  }

  const TempDir files_;
  std::string config_ = files_.Write("policies.yaml", kPolicies);
  const std::string log_ = files_.Write("access.log", FourRequests("10.0.0.1"));
};

TEST_F(ReplayCommand, PrintsThePoliciesSideBySide) {
  const Finished run = Replay({log_});
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_EQ(run.err, "");
  EXPECT_THAT(run.out, ContainsRegex(R"(tight +3 +1 \(25.00%\) +1 \(100.00%\))"));
  EXPECT_THAT(run.out, ContainsRegex("loose +4 +0 +0 "));
  EXPECT_THAT(run.out, ContainsRegex("tight +bucket +3 +3\n"));
  EXPECT_THAT(run.out, ContainsRegex("tight +10.0.0.1 +3 +1\n"));
}

TEST_F(ReplayCommand, GivesTheSameJsonForAFileGzipAndStandardInput) {
  const std::string out = Replay({"--policy", "tight", log_, "--json"}).out;
  const nlohmann::json policies = nlohmann::json::parse(out).at("policies");
  EXPECT_EQ(policies.size(), 1);
  EXPECT_EQ(policies["tight"]["allowed"].get<int>(), 3);
  EXPECT_EQ(policies["tight"]["refused"].get<int>(), 1);

  const std::string zipped = RunToEnd({"gzip", "-c", log_}).out;
  EXPECT_EQ(Replay({files_.Write("log.gz", zipped), "--policy", "tight", "--json"}).out, out);
  EXPECT_EQ(Replay({"-", "--policy", "tight", "--json"}, zipped).out, out);
  EXPECT_EQ(Replay({"-", "--policy", "tight", "--json"}, "\xEF\xBB\xBF" + Contents(log_)).out, out);
  ExpectError({files_.Write("cut.gz", zipped.substr(0, zipped.size() - 9))}, "cut short");
}

TEST_F(ReplayCommand, WarnsOfWhatItLeftOutAndKeepsNamesFromTheTerminal) {
  const Finished run = Replay({"-"}, FourRequests("\x1b[2J\xff") + "junk\n");
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_THAT(run.out, HasSubstr(R"(\x1b[2J\xff)"));
  EXPECT_THAT(run.err, HasSubstr("unreadable: 1\n  standard input:5: "));
}

TEST_F(ReplayCommand, NamesWhatIsWrongAndOverwritesNoInput) {
  ExpectError({files_.Path("absent.log")}, "absent.log");
  ExpectError({files_.path()}, "Is a directory");
  ExpectError({log_, "--policy", "tigth"}, "no policy named \"tigth\"");
  ExpectError({log_, "--cost-field", "n"}, "not JSON");
  ExpectError({log_, files_.Path("./access.log")}, "named twice");
  ExpectError({log_, "--html", files_.Path("absent/report.html")}, "cannot write");
  ExpectError({log_, "--html", files_.Path("./access.log")}, "one of the inputs");
  EXPECT_EQ(Contents(log_), FourRequests("10.0.0.1"));
}

TEST_F(ReplayCommand, TakesTheManualsPolicies) {
  config_ = files_.Write("manual.yaml", DocBlock("replay.md", "yaml"));
  EXPECT_EQ(Replay({log_}).exit_code, 0);
}

using SlowReplayReport = ReplayCommand;

TEST_F(SlowReplayReport, DrawsEachPolicyAndKeepsNamesAsText) {
  const std::string report = files_.Path("report.html");
  ASSERT_EQ(Replay({"-", "--html", report}, FourRequests(kMarkupName) + "junk\n").exit_code, 0);
  const std::string page = Rendered("file://" + report);
  EXPECT_THAT(page, HasSubstr(kMarkupNameAsText));
  EXPECT_THAT(page, Not(HasSubstr("<img")));
  EXPECT_THAT(page, ContainsRegex("<h2>tight</h2>.*line refused.*<h2>loose</h2>.*line allowed"));
  EXPECT_THAT(page, HasSubstr("a burst of <b>3</b>"));
  EXPECT_THAT(page, HasSubstr("standard input:5"));
}

}  // namespace
}  // namespace sluice::testing
