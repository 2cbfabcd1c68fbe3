#include "tests/bench/core/workload.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sluice::bench {

std::string ClientName(int64_t number) {
  return absl::StrCat("user", absl::Dec(number, absl::kZeroPad10));
}

const Names& Names::Of(int64_t clients) {
  static std::unique_ptr<Names> names;
  if (names == nullptr || names->clients_ != clients) names.reset(new Names(clients));
  return *names;
}

Names::Names(int64_t clients) : clients_(clients) {
  std::vector<int64_t> order(clients);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 random(1);
  // Long enough that a branch predictor cannot learn it.
  while (text_.size() < 500'000 * kBytes) {
    std::shuffle(order.begin(), order.end(), random);
    for (const int64_t number : order) text_ += ClientName(number);
  }
}

std::unique_ptr<Limiter> MakeLimiter(PolicySpec policy, const MemoryOptions& options) {
  policy.name = kDefaultPolicy;
  return std::make_unique<Limiter>(PolicySet::Create({policy}).value(),
                                   std::make_unique<MemoryStore>(options));
}

int64_t ResidentBytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

std::vector<Contender> Contenders(int64_t clients) {
  using Kind = AlgorithmKind;
  constexpr int64_t kMany = 1'000'000;
  constexpr Micros kLong = 30 * kDay;
  return {
      {"token_bucket", {Kind::kTokenBucket, 1, kMinute, kMany}, {Kind::kTokenBucket, 1, kLong, 10}},
      {"uneven_bucket",
       {Kind::kTokenBucket, 7, 10 * kMinute, kMany},
       {Kind::kTokenBucket, 7, kLong, 10}},
      // Time moves 1 us a request, so a log holds about ten marks.
      {"sliding_window",
       {Kind::kSlidingWindow, 1000, 10 * clients},
       {Kind::kSlidingWindow, 10, kLong}},
      {"fixed_window", {Kind::kFixedWindow, kMany, kLong}, {Kind::kFixedWindow, 10, kLong}},
      {"exponential", {Kind::kExponential, kMany, kHour}, {Kind::kExponential, 10, kLong}},
  };
}

}  // namespace sluice::bench
