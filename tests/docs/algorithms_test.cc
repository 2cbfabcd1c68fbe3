#include "gtest/gtest.h"
#include "tests/support/process.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

TEST(AlgorithmsPage, TheFigureShowsWhatTheEngineDecides) {
  EXPECT_EQ(RunToEnd({Program("draw_algorithms")}).out,
            Contents(SLUICE_SOURCE_DIR "/docs/images/algorithms.svg"));
}

}  // namespace
}  // namespace sluice::testing
