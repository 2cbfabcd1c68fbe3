#include <gtest/gtest.h>

#include <filesystem>

#include "tests/fuzz/targets/targets.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

// No input may break a promise, and those whose names say that they are good must be accepted.
void Replay(const std::string& name, bool (*target)(absl::string_view)) {
  int good = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(SLUICE_SOURCE_DIR "/tests/fuzz/corpus/" + name)) {
    SCOPED_TRACE(file.path());
    const bool accepted = target(Contents(file.path()));
    if (!file.path().filename().string().starts_with("good_")) continue;
    EXPECT_TRUE(accepted);
    ++good;
  }
  EXPECT_GT(good, 0);
}

TEST(FuzzCorpus, StateReader) { Replay("StateReader", FuzzStateReader); }
TEST(FuzzCorpus, PolicyLoader) { Replay("PolicyLoader", FuzzPolicyLoader); }
TEST(FuzzCorpus, Http2Session) { Replay("Http2Session", FuzzHttp2Session); }
TEST(FuzzCorpus, RequestHandlers) { Replay("RequestHandlers", FuzzRequestHandlers); }

}  // namespace
}  // namespace sluice::testing
