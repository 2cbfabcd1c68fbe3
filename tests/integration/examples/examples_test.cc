#include <filesystem>
#include <ostream>
#include <stdexcept>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

struct Example {
  std::string heading;
  std::string folder;
};

void PrintTo(const Example& example, std::ostream* out) { *out << example.heading; }

// The commands that the examples' README gives under `heading`, aimed at `server`.
std::string DocumentedCommands(const std::string& heading, const std::string& server) {
  const std::string readme = Contents(SLUICE_SOURCE_DIR "/client/examples/README.md");
  const std::string fence = "```sh\n";
  const size_t start = readme.find(fence, readme.find("## " + heading));
  if (start == std::string::npos) throw std::runtime_error("no commands for " + heading);
  std::string commands = readme.substr(start, readme.find("```\n", start) - start);
  const std::string usual_server = "127.0.0.1:8080";
  commands.replace(commands.find(usual_server), usual_server.size(), server);
  return commands.substr(fence.size());
}

class SlowExample : public ::testing::TestWithParam<Example> {
 protected:
  SlowExample() {
    for (const std::string& folder : {std::string("proto"), folder_}) {
      std::filesystem::create_directories(copy_.Path(folder));
      std::filesystem::copy(SLUICE_SOURCE_DIR "/" + folder, copy_.Path(folder),
                            std::filesystem::copy_options::recursive);
    }
  }

  Finished RunAgainst(const std::string& server) const {
    return RunToEnd({"env", "-C", copy_.Path(folder_), "sh", "-ec",
                     DocumentedCommands(GetParam().heading, server)},
                    {"GOCACHE=" + copy_.Path("go-cache")});
  }

  const std::string folder_ = "client/examples/" + GetParam().folder;
  const TempDir copy_;
};

TEST_P(SlowExample, WaitsAsToldAndReportsAMissingServer) {
  const ServerProcess server(
      {"--burst", "2", "--refill-every", "2500ms", "--http-listen", "127.0.0.1:0"});
  const Finished served = RunAgainst(server.http_address());
  EXPECT_EQ(served.exit_code, 0) << served.err;
  EXPECT_THAT(served.out,
              ::testing::ContainsRegex("request 1 allowed\n"
                                       "request 2 allowed\n"
                                       "refused by limit client: waiting [0-2]\\.[0-9]+ s\n"
                                       "(refused by limit client: waiting 0\\.00. s\n)*"
                                       "request 3 allowed\n$"));

  const std::string nobody = "127.0.0.1:" + std::to_string(FreePort());
  const Finished failed = RunAgainst(nobody);
  EXPECT_EQ(failed.exit_code, 1);
  EXPECT_THAT(failed.err, ::testing::HasSubstr(nobody + ": "));
}

INSTANTIATE_TEST_SUITE_P(Languages, SlowExample,
                         ::testing::Values(Example{"Python", "python"}, Example{"Go", "go"},
                                           Example{"Node.js", "node"}),
                         [](const auto& test) { return test.param.folder; });

}  // namespace
}  // namespace sluice::testing
