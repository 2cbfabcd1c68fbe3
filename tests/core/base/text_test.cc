#include "core/base/text.h"

#include <gtest/gtest.h>

namespace sluice {
namespace {

TEST(Text, ReadsDurationsExactly) {
  const std::pair<const char*, Micros> rows[] = {{"10", 10 * kSecond},
                                                 {"0.25", 250'000},
                                                 {"250ms", 250'000},
                                                 {"1us", 1},
                                                 {"1h30m", 90 * kMinute},
                                                 {" 1H 30m\r", 90 * kMinute},
                                                 {"1.5d", 36 * kHour},
                                                 {"10 s", 10 * kSecond},
                                                 {"0", 0},
                                                 {"36525d", kCentury},
                                                 {"3155759999.999999", kCentury - 1}};
  for (const auto& [text, micros] : rows) {
    EXPECT_EQ(ParseDuration(text).value_or(-1), micros) << text;
    EXPECT_EQ(ParseDuration(FormatDuration(micros)).value_or(-1), micros) << text;
  }
}

TEST(Text, RefusesWhatIsNotADuration) {
  for (const char* text : {"", "-1", "nan", "inf", "1e99", "10 parsecs", "1h30", "1M", "0.0000001",
                           "s", ".", "1,5s", "99999999999999999999", "9999999999999d"}) {
    EXPECT_FALSE(ParseDuration(text).ok()) << text;
  }
}

TEST(Text, ReadsCountsBelowTheBound) {
  EXPECT_EQ(*ParseCount("1_000"), 1000);
  EXPECT_EQ(*ParseCount("999999999999999"), kMaxAmount);
  for (const char* text : {"", "-1", "1.5", "1e3", "nan", "1,000", "1000000000000000"}) {
    EXPECT_FALSE(ParseCount(text).ok()) << text;
  }
}

TEST(Text, FormatsQuantities) {
  EXPECT_EQ(FormatDuration(kHour + 9'968'783), "1h9.968783s");
  EXPECT_EQ(FormatDuration(333'334), "333.334ms");
  EXPECT_EQ(FormatSeconds(0), "0");
  EXPECT_EQ(FormatSeconds(80 * kSecond), "80");
  EXPECT_EQ(FormatSeconds(250'000), "0.25");
  EXPECT_EQ(FormatCount(100), "100");
  EXPECT_EQ(FormatCount(-123'456), "-123,456");
  EXPECT_EQ(FormatBytes(1536 << 10), "1.5 MiB");
}

TEST(Text, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("zoë\n\x1b[2J\xff"), "zoë\\n\\x1b[2J\\xff");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Truncated("zoë", 3), "zo");
  EXPECT_FALSE(IsUtf8("\xed\xa0\x80"));
}

}  // namespace
}  // namespace sluice
