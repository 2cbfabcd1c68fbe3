#include "service/grpc/backlog_shedder.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace sluice {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Shedding : public ::testing::Test {
 protected:
  // Each millisecond has so many dead calls from "a", and so many answered ones.
  void Pass(int milliseconds, int dead, int answered) {
    for (int i = 0; i < milliseconds; ++i) {
      now_ += std::chrono::milliseconds(1);
      for (int call = 0; call < answered; ++call) shedder_.NoteAnsweredCall();
      for (int call = 0; call < dead; ++call) shedder_.NoteDeadCall("a", now_);
    }
  }

  Instant now_ = Instant() + std::chrono::hours(1);
  std::vector<std::string> hung_up_;
  BacklogShedder shedder_{[this](const std::string& peer) { hung_up_.push_back(peer); }};
};

TEST_F(Shedding, BeginsAfterATenthOfASecondAndSparesAPeerWithFewDeadCalls) {
  Pass(100, 3, 2);
  shedder_.NoteDeadCall("b", now_);
  EXPECT_THAT(hung_up_, IsEmpty());
  Pass(1, 3, 2);
  EXPECT_THAT(hung_up_, ElementsAre("a"));
}

TEST_F(Shedding, SparesEveryoneWhileMostCallsAreAnswered) {
  Pass(1000, 2, 3);
  EXPECT_THAT(hung_up_, IsEmpty());
}

TEST_F(Shedding, SparesABacklogThatClearsByItself) {
  for (int pause = 0; pause < 3; ++pause) {
    Pass(50, 100, 0);
    Pass(200, 0, 1);
  }
  EXPECT_THAT(hung_up_, IsEmpty());
}

}  // namespace
}  // namespace sluice
