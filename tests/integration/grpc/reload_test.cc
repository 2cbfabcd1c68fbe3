#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "tests/integration/grpc/stubs.h"

namespace sluice::testing {
namespace {

std::string WindowOf(int limit) {
  return "policies:\n  default:\n    limits:\n      client: {algorithm: sliding_window, window: "
         "1h, "
         "limit: " +
         std::to_string(limit) + "}\n";
}

// The file is behind two links, as in a Kubernetes volume, and one request has been accepted.
class Reload : public ::testing::Test {
 protected:
  Reload() { EXPECT_TRUE(stubs_.Allow("client: 'ana'")->allowed()); }

  std::string LinkedFile() const {
    folder_.Write("first/policies.yaml", WindowOf(5));
    std::filesystem::create_symlink("first", folder_.Path("data"));
    std::filesystem::create_symlink("data/policies.yaml", folder_.Path("policies.yaml"));
    return folder_.Path("policies.yaml");
  }
  int64_t Remaining() const { return stubs_.RetryAfter("client: 'ana'")->remaining(); }
  bool RemainingBecomes(int64_t remaining) const {
    return Eventually([&] { return Remaining() == remaining; });
  }

  const TempDir folder_;
  const std::string path_ = LinkedFile();
  ServerProcess server_{{"--config", path_}};
  const Stubs stubs_{server_.address()};
};

TEST_F(Reload, EveryWayOfEditingTakesEffectWithUsageCarriedOver) {
  folder_.Write("first/policies.yaml", WindowOf(6));
  EXPECT_TRUE(RemainingBecomes(5));

  folder_.Write("second/policies.yaml", WindowOf(7));
  std::filesystem::create_symlink("second", folder_.Path("next"));
  std::filesystem::rename(folder_.Path("next"), folder_.Path("data"));
  EXPECT_TRUE(RemainingBecomes(6));

  std::filesystem::rename(folder_.Write("draft", WindowOf(8)), path_);
  EXPECT_TRUE(RemainingBecomes(7));
}

TEST_F(Reload, AMistypedNameIsLoggedAndLosesNoUsage) {
  folder_.Write("first/policies.yaml", absl::StrReplaceAll(WindowOf(5), {{"client", "clint"}}));
  ASSERT_TRUE(RemainingBecomes(5));
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(server_.process().err(),
                             R"(no longer in force: limit "client" of policy "default")");
  }));
  folder_.Write("first/policies.yaml", WindowOf(5));
  EXPECT_TRUE(RemainingBecomes(4));
}

TEST_F(Reload, ABrokenEmptyOrMissingFileKeepsTheOldRulesAndSaysWhy) {
  int64_t failures = 0;
  for (const std::string& text : {WindowOf(9).substr(0, 60), std::string(), std::string("gone")}) {
    folder_.Write("first/policies.yaml", text);
    if (text == "gone") std::filesystem::remove(path_);
    ++failures;
    ASSERT_TRUE(Eventually([&] { return stubs_.Status()->failed_reloads() == failures; }));
    EXPECT_EQ(Remaining(), 4);
  }
  EXPECT_THAT(server_.process().err(), HasSubstr("keeping the old policies: " + path_ + ":4"));
}

TEST_F(Reload, AFileIsNotReadWhileItsWriterHasItOpen) {
  const TempDir other;
  const std::string tokens = other.Write("tokens", "one\n");
  const ServerProcess server({"--config", path_, "--admin-token-file", tokens});
  std::ofstream writer(path_);
  writer << WindowOf(9) << std::flush;
  // Once a later change to another file is in force, this one has had its chance.
  other.Write("tokens", "two\n");
  const Stubs stubs(server.address(), "two");
  ASSERT_TRUE(Eventually([&] { return stubs.Status().status.ok(); }));
  EXPECT_EQ(stubs.RetryAfter("client: 'ana'")->remaining(), 5);
  writer.close();
  EXPECT_TRUE(RemainingBecomes(8));
}

TEST_F(Reload, HangupsUnderLoadFailNoCall) {
  std::atomic<bool> over = false;
  std::thread caller([&] {
    while (!over) ASSERT_TRUE(stubs_.Allow("client: 'bo'").status.ok());
  });
  for (int limit = 10; limit < 30; ++limit) {
    std::filesystem::rename(folder_.Write("draft", WindowOf(limit)), path_);
    server_.process().Signal(SIGHUP);
    EXPECT_TRUE(RemainingBecomes(limit - 1));
  }
  over = true;
  caller.join();
}

}  // namespace
}  // namespace sluice::testing
