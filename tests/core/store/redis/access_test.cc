// Passwords, users and TLS.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/store/redis/redis_store.h"
#include "tests/core/store/redis/rig.h"
#include "tests/support/certificate.h"
#include "tests/support/doc_block.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Why a store with these options is not ready, or "decides" if it works.
std::string Outcome(const RedisOptions& options) {
  Driver driver(OneLimit(Bucket(100, kHour)), *OpenRedisStore(options));
  Store& store = driver.limiter().store();
  Eventually([&] { return !absl::EndsWith(store.status().problem, "no answer yet"); });
  if (!store.status().ready) return store.status().problem;
  return driver.Allow("ana").allowed ? "decides" : "refuses";
}

RedisOptions As(const std::string& login, const RedisServer& redis) {
  return OnRedisClock("redis://" + login + "127.0.0.1:" + std::to_string(redis.port()));
}

TEST(RedisAccess, NeedsTheRightPassword) {
  const RedisServer redis({"--requirepass", "hunter2"});
  EXPECT_EQ(Outcome(As(":hunter2@", redis)), "decides");
  EXPECT_THAT(Outcome(As("", redis)), HasSubstr("needs a password"));
  EXPECT_THAT(Outcome(As(":hunter3@", redis)), HasSubstr("refused the password (WRONGPASS)"));
}

TEST(RedisAccess, ErrorThatRepeatsThePasswordIsNotPassedOn) {
  const RedisServer redis({"--rename-command", "AUTH", "LOGIN"});
  EXPECT_THAT(Outcome(As(":hunter2@", redis)),
              AllOf(HasSubstr("refused the password"), Not(HasSubstr("hunter2"))));
}

TEST(RedisAccess, FailedLoginDoesNotFallBackToTheDefaultUserOrDatabase) {
  const RedisServer redis;
  EXPECT_THAT(Outcome(As("nobody:hunter2@", redis)), HasSubstr("refused the user and password"));
  EXPECT_THAT(Outcome(OnRedisClock(redis.url() + "/99")), HasSubstr("refused database 99"));
  EXPECT_EQ(redis.Run({"DBSIZE"}), "0");
}

TEST(RedisAccess, UserInTheDocsHasEveryRightThatTheStoreUses) {
  const RedisServer redis;
  ASSERT_EQ(redis.Run(absl::StrSplit(DocBlock("cluster.md", "text", "ACL SETUSER"),
                                     absl::ByAnyChar(" \n"), absl::SkipEmpty())),
            "OK");
  for (const bool caller_clock : {false, true}) {
    RedisOptions options = As("sluice:PASSWORD@", redis);
    options.caller_clock = caller_clock;
    Driver driver =
        DriverOn(options, DefaultPolicy({ClientBucket(99, 9), ServiceWindow(99, kDay)}));
    for (Micros now = 0; now < 50; ++now) driver.Allow(std::to_string(now), now);
    driver.Reload(DefaultPolicy({ClientBucket(99, 9), ServiceWindow(99, 2 * kDay)}));
    EXPECT_EQ(driver.Peek("49").remaining, 49);
    driver.Reset("49");
  }
  EXPECT_EQ(redis.Run({"ACL", "LOG"}), "");
}

class RedisTls : public ::testing::Test {
 protected:
  RedisOptions Options(const std::string& host, const Certificate& trusted) const {
    RedisOptions options = OnRedisClock("rediss://" + host + ":" + std::to_string(tls_port_));
    options.tls_ca = trusted.cert;
    return options;
  }

  RedisServer Serve(const Certificate& identity, const std::string& ask_clients = "no") const {
    return RedisServer({"--tls-port", std::to_string(tls_port_), "--tls-cert-file", identity.cert,
                        "--tls-key-file", identity.key, "--tls-ca-cert-file", other_.cert,
                        "--tls-auth-clients", ask_clients});
  }

  const TempDir files_;
  const Certificate localhost_ = MakeCertificate(files_, "localhost");
  const Certificate other_ = MakeCertificate(files_, "other");
  const int tls_port_ = FreePort();
};

TEST_F(RedisTls, TrustsOnlyTheGivenAuthority) {
  const RedisServer redis = Serve(localhost_);
  EXPECT_EQ(Outcome(Options("localhost", localhost_)), "decides");
  EXPECT_EQ(Outcome(Options("127.0.0.1", localhost_)), "decides");
  EXPECT_THAT(Outcome(Options("localhost", other_)), HasSubstr("certificate is not trusted"));
  EXPECT_THAT(Outcome(Options("localhost", {})), HasSubstr("certificate is not trusted"));
}

TEST_F(RedisTls, CertificateMustNameTheHost) {
  const RedisServer redis = Serve(other_);
  EXPECT_THAT(Outcome(Options("localhost", other_)), HasSubstr("hostname mismatch"));
}

TEST_F(RedisTls, ShowsAClientCertificate) {
  const RedisServer redis = Serve(localhost_, "yes");
  RedisOptions options = Options("localhost", localhost_);
  EXPECT_THAT(Outcome(options), HasSubstr("Redis at localhost"));
  options.tls_cert = other_.cert;
  options.tls_key = other_.key;
  EXPECT_EQ(Outcome(options), "decides");
  options.tls_key = localhost_.key;
  EXPECT_THAT(OpenRedisStore(options).status().ToString(), HasSubstr("private key"));
}

}  // namespace
}  // namespace sluice::testing
