#include "core/base/log.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace sluice {
namespace {

TEST(Log, WritesOneJsonLineWhateverTheMessageHolds) {
  ConfigureLog(LogLevel::kWarning, LogFormat::kJson);
  ::testing::internal::CaptureStderr();
  Log(LogLevel::kInfo, "hidden");
  Log(LogLevel::kError, "a \"b\"\n{}");
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::AllOf(::testing::StartsWith("{\"time\":\"2"),
                               ::testing::EndsWith(R"(Z","level":"error","message":"a \"b\"\\n{}"})"
                                                   "\n"),
                               ::testing::Not(::testing::HasSubstr("hidden"))));
  ConfigureLog(LogLevel::kInfo, LogFormat::kText);
}

TEST(Log, CapsRepeatsFromOnePlace) {
  ::testing::internal::CaptureStderr();
  for (int i = 0; i < 1000; ++i) Log(LogLevel::kWarning, "again");
  Log(LogLevel::kWarning, "another");
  const std::string log = ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 21);
}

}  // namespace
}  // namespace sluice
