#ifndef SLUICE_TESTS_CORE_STORE_REDIS_RIG_H_
#define SLUICE_TESTS_CORE_STORE_REDIS_RIG_H_

#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "tests/support/engine/driver.h"
#include "tests/support/engine/redis_store.h"
#include "tests/support/redis.h"

namespace sluice::testing {

inline std::vector<PolicySpec> OneLimit(const Settings& settings) {
  return DefaultPolicy({{"only", settings}});
}

inline RedisOptions OnRedisClock(const std::string& url) {
  RedisOptions options = PatientOptions(url);
  options.caller_clock = false;
  return options;
}

inline Driver DriverOn(const RedisOptions& options, const std::vector<PolicySpec>& policies) {
  return {policies, ReadyStore(options)};
}

inline std::vector<std::string> CounterKeys(const RedisServer& redis) {
  return absl::StrSplit(redis.Run({"KEYS", "*}[1-4]*"}), '\n', absl::SkipEmpty());
}

inline std::string HexOf(const RedisServer& redis, const std::string& key) {
  return redis.Run({"EVAL",
                    "return (redis.call('GET', KEYS[1]):gsub('.', function(c) "
                    "return ('%02x'):format(c:byte()) end))",
                    "1", key});
}

// Those that decide on a counter of one mark.
inline double ScriptCalls(const RedisServer& redis) {
  return redis.Statistic("cmdstat_mget:calls=");
}

// What the first limit of each call has used.
inline std::vector<int64_t> UsedBy(Driver& driver, std::vector<Call> calls) {
  for (Call& call : calls) call = {call.charges, call.time, Action::kPeek, /*detail=*/true};
  std::vector<int64_t> used;
  for (const Answer& answer : driver.DecideBatch(calls)) {
    used.push_back(answer.limits.empty() ? -1
                                         : answer.limits[0].capacity - answer.limits[0].remaining);
  }
  return used;
}

inline int64_t TotalUsed(Driver& driver, const std::vector<Call>& calls) {
  const std::vector<int64_t> used = UsedBy(driver, calls);
  return std::accumulate(used.begin(), used.end(), int64_t{0});
}

inline size_t NodeWithCounters(RedisCluster& cluster) {
  size_t node = 0;
  while (CounterKeys(cluster.node(node)).empty()) ++node;
  return node;
}

// `count` clients with a request each. The calls point into it.
class Crowd {
 public:
  explicit Crowd(int count) {
    for (int i = 0; i < count; ++i) names_.push_back("client " + std::to_string(i));
  }

  std::vector<Call> Calls(Micros time = 0, absl::string_view policy = "") const {
    std::vector<Call> calls;
    calls.reserve(names_.size());
    for (const std::string& name : names_) calls.push_back({{{policy, name}}, time});
    return calls;
  }

 private:
  std::vector<std::string> names_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CORE_STORE_REDIS_RIG_H_
