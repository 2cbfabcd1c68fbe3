// Each recipe of docs/policies.md, read from that page, does what the page says.

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/config/policy_file.h"
#include "core/store/memory/memory_store.h"
#include "gtest/gtest.h"
#include "tests/support/doc_block.h"
#include "tests/support/engine/driver.h"

namespace sluice::testing {
namespace {

class Recipe {
 public:
  explicit Recipe(const std::string& first_policy)
      : driver_(ParsePolicyFile(DocBlock("policies.md", "yaml", "policies:\n  " + first_policy),
                                "policies.md")
                    .value(),
                std::make_unique<MemoryStore>(MemoryOptions())) {}

  Answer Allow(const std::vector<Charge>& charges, Micros time) {
    return driver_.Decide({charges, time});
  }
  int64_t Adjust(const Charge& charge, Micros time) {
    return driver_.Decide({{charge}, time, Action::kAdjust}).remaining;
  }
  // How many of `attempts` pass, if they come `gap` apart.
  int Passes(const std::vector<Charge>& charges, Micros time, int attempts, Micros gap = 0) {
    int passes = 0;
    for (int i = 0; i < attempts; ++i) passes += Allow(charges, time + i * gap).allowed ? 1 : 0;
    return passes;
  }

 private:
  Driver driver_;
};

TEST(Recipes, AFreePlanHasABurstARateAndADailyQuota) {
  Recipe api("free");
  const std::vector<Charge> ana = {{"free", "ana"}, {"backend"}};
  EXPECT_EQ(api.Passes(ana, kHour, 20), 10);
  EXPECT_EQ(api.Allow(ana, kHour).retry_after, kSecond);
  EXPECT_EQ(api.Passes(ana, kHour + kSecond, 1000, kSecond), 990);
  const Answer spent = api.Allow(ana, 2 * kHour);
  EXPECT_EQ(spent.limit, "daily");
  EXPECT_EQ(spent.retry_after, 22 * kHour);
}

TEST(Recipes, AllPlansShareTheBackendAndRefusalsUseNoneOfIt) {
  Recipe api("free");
  EXPECT_EQ(api.Passes({{"free", "ana"}, {"backend"}}, 0, 500), 10);
  EXPECT_EQ(api.Passes({{"pro", "acme"}, {"backend"}}, 0, 1001), 1000);
  EXPECT_EQ(api.Passes({{"pro", "bo"}, {"backend"}}, 0, 200), 90);
  EXPECT_EQ(api.Passes({{"pro", "cy"}, {"backend"}}, kSecond, 201), 200);
}

TEST(Recipes, AnAddressThatKeepsHammeringStaysShutOut) {
  Recipe login("login-address");
  const std::vector<Charge> guess = {{"login-address", "2001:db8::1"}, {"login-account", "ana"}};
  EXPECT_EQ(login.Passes(guess, 0, 15), 10);
  EXPECT_FALSE(login.Allow({{"login-address", "2001:db8::2"}}, 0).allowed);
  EXPECT_EQ(login.Passes({{"login-address", "192.0.2.7"}}, 0, 250), 200);
  EXPECT_EQ(login.Passes(guess, kMinute, 600, kMinute), 0);
  EXPECT_TRUE(login.Allow(guess, 11 * kHour).allowed);
}

TEST(Recipes, AnAccountCountsFailuresFromEveryAddress) {
  Recipe login("login-address");
  const auto guess_from = [&](int host) {
    const std::string address = absl::StrCat("203.0.113.", host);
    return login.Allow({{"login-address", address}, {"login-account", "ana"}}, 0);
  };
  for (int host = 1; host <= 20; ++host) EXPECT_TRUE(guess_from(host).allowed);
  EXPECT_EQ(guess_from(21).retry_after, kHour);
  login.Adjust({"login-account", "ana", -1}, 0);
  EXPECT_TRUE(guess_from(21).allowed);
}

TEST(Recipes, ACrawlerSpacesItsFetchesAndSharesAnUplink) {
  Recipe crawler("crawl");
  for (const auto& [host, gap] : {std::pair{"example.com", 2}, {"slow.example.org", 30}}) {
    EXPECT_TRUE(crawler.Allow({{"crawl", host}}, 0).allowed);
    EXPECT_EQ(crawler.Allow({{"crawl", host}}, 0).retry_after, gap * kSecond);
  }
  int fetched = 0;
  for (int i = 0; i < 150; ++i) fetched += crawler.Passes({{"crawl", absl::StrCat(i)}}, kHour, 1);
  EXPECT_EQ(fetched, 100);
}

TEST(Recipes, AModelApiTakesARequestAndItsTokensOrNeither) {
  Recipe model("model-requests");
  const auto ask = [&](int64_t tokens) {
    return model.Allow({{"model-requests", "ana"}, {"model-tokens", "ana", tokens}}, 0);
  };
  EXPECT_TRUE(ask(60'001).exceeds_capacity);
  EXPECT_TRUE(ask(4000).allowed);
  EXPECT_EQ(model.Adjust({"model-tokens", "ana", -2500}, 0), 58'500);
  EXPECT_EQ(model.Adjust({"model-tokens", "ana", 60'500}, 0), 0);
  EXPECT_EQ(ask(1000).retry_after, 3 * kSecond);
  EXPECT_EQ(model.Passes({{"model-requests", "ana"}}, 0, 100), 59);
}

}  // namespace
}  // namespace sluice::testing
