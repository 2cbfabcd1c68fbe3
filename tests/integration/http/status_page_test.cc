#include <atomic>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/browser.h"
#include "tests/support/http_client.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(SlowStatusPage, ShowsLiveRatesAndKeepsNamesAsText) {
  const TempDir files;
  const ServerProcess server({"--http-listen", "127.0.0.1:0", "--burst", "2", "--refill-every",
                              "1h", "--admin-token-file", files.Write("admins", "secret\n")});
  std::atomic<bool> done = false;
  std::thread traffic([&] {
    HttpConnection connection(server.http_address());
    const std::string body = absl::StrCat(R"({"client": ")", kMarkupName, R"("})");
    while (!done) connection.Call("POST /v1/allow", {}, body);
  });
  std::string page;
  EXPECT_NO_THROW(page = Rendered("http://operator:secret@" + server.http_address()));
  done = true;
  traffic.join();

  EXPECT_THAT(page, HasSubstr(kMarkupNameAsText));
  EXPECT_THAT(page, Not(HasSubstr("<img")));
  EXPECT_THAT(page, HasSubstr("disk store healthy"));
  EXPECT_THAT(page, HasSubstr("for each client, "));
  EXPECT_THAT(page, HasSubstr(">2 since the start<"));
  // A rate and a line need a second status, which the page has to fetch with the password.
  EXPECT_THAT(page, ContainsRegex(R"(<strong class="refused">[1-9][0-9,.]*/s)"));
  EXPECT_THAT(page, HasSubstr(R"(class="line refused")"));
}

}  // namespace
}  // namespace sluice::testing
