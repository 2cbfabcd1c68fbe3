#include "service/file_watch.h"

#include <gtest/gtest.h>

#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

class FileWatchTest : public ::testing::Test {
 protected:
  FileWatch Watch() {
    return FileWatch([this] { return std::vector{path_}; },
                     [this](const std::string& /*path*/) { return has_writer_; });
  }
  // How many calls it takes to notice a new change, or -1.
  int CallsToNotice(FileWatch& watch) {
    folder_.Write("tokens", text_ += "x");
    for (int calls = 1; calls < 1000; ++calls) {
      if (watch.IsDue(/*forced=*/false)) return calls;
    }
    return -1;
  }

  const TempDir folder_;
  std::string text_;
  const std::string path_ = folder_.Write("tokens", text_);
  bool has_writer_ = false;
};

TEST_F(FileWatchTest, AChangeIsDueOnceWhenItHasHeldStill) {
  FileWatch watch = Watch();
  EXPECT_EQ(CallsToNotice(watch), 2);
  EXPECT_FALSE(watch.IsDue(/*forced=*/false));
}

TEST_F(FileWatchTest, AReloadThatFailedIsDueAgainWithNoChange) {
  FileWatch watch = Watch();
  watch.TryAgainAfter(2);
  for (const bool is_due : {false, true, false}) EXPECT_EQ(watch.IsDue(/*forced=*/false), is_due);
}

TEST_F(FileWatchTest, AWriterIsNotWaitedForWithoutEnd) {
  FileWatch watch = Watch();
  has_writer_ = true;
  EXPECT_EQ(CallsToNotice(watch), 2 + FileWatch::kMostWaits);
}

// As on NFS, which refuses every lease.
TEST_F(FileWatchTest, ChangesAreNoticedSoonWhereFilesAlwaysSeemToHaveAWriter) {
  has_writer_ = true;
  FileWatch watch = Watch();
  EXPECT_EQ(CallsToNotice(watch), 2 + FileWatch::kMostDoubtfulWaits);
  EXPECT_EQ(CallsToNotice(watch), 2 + FileWatch::kMostDoubtfulWaits);
}

}  // namespace
}  // namespace sluice::testing
