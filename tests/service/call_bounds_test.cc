#include <gtest/gtest.h>

#include <string>

#include "service/api/message_call.h"
#include "service/call_budget.h"
#include "sluice/v1/rate_limiter.pb.h"

namespace sluice::testing {
namespace {

TEST(CallBounds, UnknownFieldsTakeNoMemoryAtAnyDepth) {
  std::string unknown;
  for (int i = 0; i < 10'000; ++i) unknown += std::string("\x7a\x00\x08\x01", 4);
  v1::AllowRequest sent;
  sent.set_client("ana");
  ASSERT_TRUE(sent.add_also()->ParseFromString(unknown + "\x0a\x02xy" + unknown));
  sent.add_also()->set_cost(7);

  v1::AllowRequest read;
  ASSERT_TRUE(ParseBounded(unknown + sent.SerializeAsString() + unknown, read).ok());
  sent.DiscardUnknownFields();
  EXPECT_EQ(read.SerializeAsString(), sent.SerializeAsString());
  EXPECT_EQ(read.also(0).client(), "xy");
  EXPECT_LT(read.SpaceUsedLong(), 1000);
}

TEST(CallBounds, TheLargestCallLeavesRoomForOthers) {
  CallBudget budget(1 << 20);
  {
    Reservation large(budget);
    ASSERT_TRUE(large.TryGrow(5 << 20));
    EXPECT_TRUE(Reservation(budget).TryGrow(1000));
    EXPECT_TRUE(budget.has_plenty());
  }
  EXPECT_EQ(budget.used_bytes(), 0);
}

}  // namespace
}  // namespace sluice::testing
