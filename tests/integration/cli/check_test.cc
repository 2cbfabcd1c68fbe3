#include <string>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/integration/cli/run_sluice.h"
#include "tests/support/doc_block.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class CheckCommand : public ::testing::Test {
 protected:
  // The transcript, with paths as they look from inside the directory.
  std::string Check(const std::string& name, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {Program("sluice"), "check", dir_.Path(name)});
    return absl::StrReplaceAll(Transcript(RunToEnd(flags)), {{dir_.path() + "/", ""}});
  }
  // What a page shows as the output of a command.
  static std::string Shown(const std::string& page, const std::string& command) {
    return DocBlock(page, "console", command).substr(command.size());
  }

  TempDir dir_;
  const std::string policies_ = DocBlock("policies.md", "yaml");
};

TEST_F(CheckCommand, PrintsWhatTheManualShows) {
  dir_.Write("policies.yaml", policies_);
  EXPECT_EQ(Check("policies.yaml"), "0 " + Shown("policies.md", "$ sluice check policies.yaml\n"));
  dir_.Write("policies.yaml", absl::StrReplaceAll(policies_, {{"burst: 2", "brust: 2"}}));
  EXPECT_EQ(Check("policies.yaml"), "1 " + DocBlock("policies.md", "text"));
  dir_.Write("rules/web.yaml", DocBlock("envoy.md", "yaml", "domain: web"));
  EXPECT_EQ(Check("rules"), "0 " + Shown("envoy.md", "$ sluice check rules\n"));
}

TEST_F(CheckCommand, TheSampleFileIsValidWithOrWithoutItsExamples) {
  const std::string sample = Contents(SLUICE_SOURCE_DIR "/packaging/policies.yaml");
  dir_.Write("p.yaml", sample);
  EXPECT_THAT(Check("p.yaml"), StartsWith("0 "));
  dir_.Write("p.yaml",
             absl::StrReplaceAll(
                 sample, {{"# overrides", "overrides"}, {"# login", "login"}, {"#   ", "  "}}));
  EXPECT_THAT(Check("p.yaml"), HasSubstr("a client is an IPv4 /32 or an IPv6 /64"));
}

TEST_F(CheckCommand, PrintsJson) {
  dir_.Write("p.yaml", policies_);
  const auto good = nlohmann::json::parse(Check("p.yaml", {"--json"}).substr(2));
  EXPECT_EQ(good["valid"], true);
  EXPECT_EQ(good["policies"][0]["limits"][1]["name"], "service");
  EXPECT_EQ(good["policies"][0]["overrides"][1]["clients"], "monitor");
  dir_.Write("p.yaml", "");
  EXPECT_THAT(Check("p.yaml", {"--json"}),
              StartsWith(R"(1 {"valid":false,"error":"p.yaml:1: the file has no policies)"));
}

TEST_F(CheckCommand, AFileThatCannotBeReadIsAnError) {
  EXPECT_THAT(Check("none.yaml"), StartsWith("2 sluice: cannot read none.yaml"));
}

TEST_F(CheckCommand, NotesOverridesThatCannotMatch) {
  const auto check = [&](const std::string& prefix, const char* first, const char* second) {
    dir_.Write("p.yaml", absl::StrReplaceAll(policies_, {{"    limits:\n      client:  ",
                                                          prefix + "    limits:\n      client: "},
                                                         {"partner-7", first},
                                                         {"monitor", second}}));
    return Check("p.yaml");
  };
  const std::string addresses = "    ip_prefix: {}\n";
  EXPECT_THAT(check("", "a", "a"), HasSubstr("\"a\" is in an earlier override, which wins"));
  EXPECT_THAT(check("", "10.0.0.0/8", "a"), HasSubstr("add ip_prefix"));
  EXPECT_THAT(check(addresses, "10.0.0.0/8", "10.1.2.3"), HasSubstr("in an earlier override"));
  EXPECT_THAT(check(addresses, "10.1.2.3", "10.0.0.0/8"), Not(HasSubstr("Note")));
}

TEST_F(CheckCommand, NamesCannotDriveTheTerminal) {
  dir_.Write("p.yaml", absl::StrReplaceAll(policies_, {{"default", R"("\e[2J")"},
                                                       {"service:", R"("\e[2J":)"},
                                                       {"monitor", R"("\e[2J")"}}));
  EXPECT_THAT(Check("p.yaml"), ::testing::AllOf(StartsWith("0 "), Not(HasSubstr("\x1b"))));
}

TEST_F(CheckCommand, RecognisesEnvoysRulesInAFileOrADirectory) {
  dir_.Write("rules/a.yaml", "domain: web\ndescriptors: [{key: a, metadata: {x: 1}}]\n");
  dir_.Write("rules/b.yaml", "domain: web\n");
  EXPECT_THAT(Check("rules/a.yaml"), HasSubstr("Note: rules/a.yaml:2: descriptors[0].metadata"));
  EXPECT_THAT(Check("rules"), StartsWith("1 rules/b.yaml:1: domain: another file"));
  EXPECT_THAT(Check("rules", {"--envoy-merge-domains", "--json"}),
              StartsWith(R"(0 {"valid":true,"domains":[{"name":"web")"));
}

}  // namespace
}  // namespace sluice::testing
