#include "core/store/redis/options.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/store/redis/redis_store.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string ReadUrl(absl::string_view url) {
  RedisOptions options;
  const absl::Status status = options.SetUrl(url);
  if (!status.ok()) return std::string(status.message());
  const auto hosts =
      absl::StrJoin(options.addresses, ",",
                    [](std::string* out, const auto& address) { *out += address.ToString(); });
  return absl::StrCat(options.tls ? "tls " : "", options.login.user, "|", options.login.password,
                      "|", hosts, "|", options.primary_name, options.login.database);
}

TEST(RedisUrl, GivesEveryPart) {
  EXPECT_EQ(ReadUrl("redis://cache"), "||cache:6379|0");
  EXPECT_EQ(ReadUrl(" REDIS://cache_1:7000/\r\n"), "||cache_1:7000|0");
  EXPECT_EQ(ReadUrl("rediss://ana@[::1]:7000/3"), "tls ana||[::1]:7000|3");
  EXPECT_EQ(ReadUrl("redis://:a%40b+c:d@10.0.0.1"), "|a@b+c:d|10.0.0.1:6379|0");
  EXPECT_EQ(ReadUrl("Redis+Sentinel://a,b:1,[::1]/main"), "||a:26379,b:1,[::1]:26379|main0");
  EXPECT_EQ(ReadUrl("rediss+sentinel://ana:x@a/my%20main/2"), "tls ana|x|a:26379|my main2");
}

TEST(RedisUrl, ErrorNamesTheFaultAndNeverThePassword) {
  for (const auto& [url, fault] : {std::pair{"redis://:hunter2@", "no host"},
                                   {"redis:hunter2@cache", "no host"},
                                   {"redis://:hunter2@cache:0", "port"},
                                   {"redis://:hunter2@cache:65536", "port"},
                                   {"redis://:hunter2@[::1", "malformed"},
                                   {"redis://:hunter2%@cache", "percent-encoding"},
                                   {"redis+sentinel://:hunter2@a,b", "name"},
                                   {"redis+sentinel://:hunter2@a,/main", "no host"},
                                   {"redis://:hunter2@cache/one", "database"},
                                   {"redis://:hunter2@cache/-1", "database"},
                                   {"redis://:hunter2@a,b", "one node"},
                                   {"redis://cache?password=hunter2", "after ?"},
                                   {"redis://:hunter2/x@cache", "percent-encoding"},
                                   {"http://:hunter2@cache", "scheme"}}) {
    EXPECT_THAT(ReadUrl(url), HasSubstr(fault)) << url;
    EXPECT_THAT(ReadUrl(url), Not(HasSubstr("hunter2"))) << url;
  }
}

TEST(RedisOptions, BadOnesStopTheStoreFromOpening) {
  const auto error = [](RedisOptions options) {
    options.addresses = {{"127.0.0.1", FreePort()}};
    return std::string(OpenRedisStore(options).status().message());
  };
  EXPECT_THAT(error({.prefix = "{app}:"}), HasSubstr("braces"));
  EXPECT_THAT(error({.prefix = std::string(129, 'a')}), HasSubstr("at most 128"));
  EXPECT_THAT(error({.tls_ca = "ca.pem"}), HasSubstr("rediss://"));
  EXPECT_THAT(error({.tls = true, .tls_ca = "/no/ca.pem"}), HasSubstr("/no/ca.pem: No such file"));
}

}  // namespace
}  // namespace sluice::testing
