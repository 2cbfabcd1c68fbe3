#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kEmbedder[] = R"(
#include <sluice/rate_limiter.h>
#include <iostream>
int main() {
  sluice::RateLimiter limiter(2, absl::Seconds(10), 100, absl::Minutes(1));
  for (int t : {0, 1, 2}) std::cout << limiter.Allow("ana", absl::FromUnixSeconds(t));
  std::cout << ' ' << limiter.RetryAfter("ana", absl::FromUnixSeconds(2));
})";

// Calls the example's greeter as "ana", and prints the status and the trailing metadata's names.
constexpr char kGreet[] = R"(
import grpc, sys
greet = grpc.insecure_channel(sys.argv[1]).unary_unary("/example.Greeter/Greet")
call = greet.future(b"\n\3ana", timeout=30)
print(call.code().name, *(name for name, _ in call.trailing_metadata()), end="")
)";

// The command's output. It must succeed.
std::string OutputOf(const std::vector<std::string>& command) {
  const Finished finished = RunToEnd(command);
  EXPECT_EQ(finished.exit_code, 0) << command[0] << ":\n" << finished.out << finished.err;
  return finished.out + finished.err;
}

class SlowInstall : public ::testing::Test {
 protected:
  void Install() { OutputOf({"cmake", "--install", SLUICE_BUILD_DIR, "--prefix", prefix_}); }

  void Build(const std::string& project, const std::vector<std::string>& absent_packages = {}) {
    std::vector<std::string> configure = {"cmake", "-G", "Ninja", "-S", project, "-B", build_};
    configure.insert(
        configure.end(),
        {"-DCMAKE_PREFIX_PATH=" + prefix_, "-DCMAKE_CXX_COMPILER=" SLUICE_CXX,
         "-DCMAKE_CXX_FLAGS=" SLUICE_SANITIZE_FLAG, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"});
    for (const std::string& package : absent_packages) {
      configure.push_back("-DCMAKE_DISABLE_FIND_PACKAGE_" + package + "=ON");
    }
    OutputOf(configure);
    OutputOf({"cmake", "--build", build_});
  }

  // Builds and runs a program that gets Sluice::core in the given way, and can find nothing else.
  void ExpectEmbedderWorks(const std::string& get_sluice) {
    files_.Write("embedder/main.cc", kEmbedder);
    files_.Write("embedder/CMakeLists.txt",
                 "cmake_minimum_required(VERSION 3.22)\nproject(Embedder CXX)\n" + get_sluice +
                     "\nadd_executable(embedder main.cc)"
                     "\ntarget_link_libraries(embedder Sluice::core)");
    Build(files_.Path("embedder"), {"gRPC", "Protobuf", "CLI11", "nlohmann_json", "GTest"});
    EXPECT_EQ(OutputOf({build_ + "/embedder"}), "110 8s");
  }

  const TempDir files_;
  const std::string prefix_ = files_.Path("prefix");
  const std::string build_ = files_.Path("build");
};

TEST_F(SlowInstall, TheInstalledCoreNeedsNoGrpc) {
  Install();
  ExpectEmbedderWorks("find_package(Sluice " SLUICE_VERSION " REQUIRED COMPONENTS core)");
}

TEST_F(SlowInstall, AParentProjectGetsOnlyWhatItAsksFor) {
  ExpectEmbedderWorks(
      "include(FetchContent)\nset(SLUICE_BUILD_CLIENT OFF)\n"
      "FetchContent_Declare(Sluice SOURCE_DIR \"" SLUICE_SOURCE_DIR
      "\")\nFetchContent_MakeAvailable(Sluice)");
  EXPECT_THAT(Contents(build_ + "/compile_commands.json"), Not(HasSubstr(" -W")));
  OutputOf({"cmake", "--install", build_, "--prefix", prefix_});
  EXPECT_FALSE(std::filesystem::exists(prefix_));
}

TEST_F(SlowInstall, TheGuardedServiceBuildsOnTheInstalledClient) {
  Install();
  Build(SLUICE_SOURCE_DIR "/client/examples/cpp", {"spdlog"});
  ServerProcess server({"--burst", "1", "--refill-every", "1h"});
  const Process greeter({build_ + "/greeter", server.address(), "127.0.0.1:0"});
  ASSERT_TRUE(Eventually([&] { return greeter.out().ends_with('\n'); })) << greeter.err();
  const int port = std::stoi(greeter.out().substr(greeter.out().rfind(' ')));
  const auto greet = [&] {
    return OutputOf({"/usr/bin/python3", "-c", kGreet, "127.0.0.1:" + std::to_string(port)});
  };
  EXPECT_EQ(greet(), "OK");
  EXPECT_EQ(greet(), "RESOURCE_EXHAUSTED grpc-retry-pushback-ms");
  server.process().Signal(SIGKILL);
  server.process().Wait();
  EXPECT_EQ(greet(), "OK");
}

TEST_F(SlowInstall, TheDebianPackageHasASoundUnitAndServesItsSamplePolicies) {
  const std::string config = SLUICE_BUILD_DIR "/CPackConfig.cmake";
  OutputOf({"cpack", "--config", config, "-B", build_});
  OutputOf({"sh", "-c", R"(dpkg-deb --extract "$0"/sluice_*.deb "$1")", build_, prefix_});
  const std::string unit = prefix_ + "/lib/systemd/system/sluice.service";
  OutputOf({"sed", "-i", "s|^ExecStart=|&" + prefix_ + "|", unit});
  EXPECT_EQ(OutputOf({"systemd-analyze", "verify", "--recursive-errors=no", unit}), "");
  OutputOf({"systemd-analyze", "security", "--offline=true", "--threshold=20", unit});

  const std::string address = "unix:" + files_.Path("socket");
  const Process server({prefix_ + "/usr/bin/sluiced", "--listen", address},
                       {"SLUICE_CONFIG=" + prefix_ + "/etc/sluice/policies.yaml",
                        "STATE_DIRECTORY=" + files_.Path("state")});
  ASSERT_TRUE(Eventually([&] { return !server.out().empty(); })) << server.err();
  EXPECT_THAT(OutputOf({prefix_ + "/usr/bin/sluice", "allow", "ana", "--server", address}),
              ::testing::StartsWith("allowed"));
}

}  // namespace
}  // namespace sluice::testing
