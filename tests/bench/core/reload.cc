// The longest that one caller waits, on the disk store, while a large configuration is replaced by
// one in which every rate differs.

#include <benchmark/benchmark.h>

#include "absl/strings/str_cat.h"
#include "core/base/clock.h"
#include "core/store/disk/disk_store.h"
#include "tests/bench/core/stopwatch.h"
#include "tests/support/temp_dir.h"

namespace sluice::bench {
namespace {

constexpr int64_t kCallers = 100'000;

LimitSpec BucketOfVersion(int64_t version) { return ClientBucket(100'000, kMinute + version); }

std::vector<PolicySpec> ManyPolicies(int64_t version) {
  std::vector<PolicySpec> policies(100'000, {kDefaultPolicy, {BucketOfVersion(version)}});
  for (size_t i = 1; i < policies.size(); ++i) policies[i].name = absl::StrCat("p", i);
  return policies;
}

std::vector<PolicySpec> ManyOverrides(int64_t version) {
  PolicySpec policy = {kDefaultPolicy, {BucketOfVersion(0)}};
  for (int64_t i = 0; i < 1'000'000; ++i) {
    const Settings plan = BucketOfVersion(version + i % 1000).settings;
    policy.overrides.push_back({{ClientName(i)}, {{"client", plan}}});
  }
  return {policy};
}

void Reload(benchmark::State& state, std::vector<PolicySpec> (*version)(int64_t)) {
  const testing::TempDir folder;
  const SteadyClock clock;
  std::unique_ptr<PolicySet> first = PolicySet::Create(version(0)).value();
  const DiskOptions options = {.memory = {.clock = &clock, .sweep_in_background = true}};
  auto store = DiskStore::Open(OpenDirectory(folder.path()).value(), options, *first).value();
  Limiter limiter(std::move(first), std::move(store));
  const std::vector<PolicySpec> second = version(1);
  Stopwatch stopwatch(limiter, Names::Of(kCallers));
  for (int64_t i = 0; i < kCallers; ++i) stopwatch.Decide(Action::kAllow);
  stopwatch.TakeLongestMillis();
  for ([[maybe_unused]] auto iteration : state)
    stopwatch.DecideDuringReload(Action::kAllow, second);
  state.counters["longest_ms"] = stopwatch.TakeLongestMillis();
}
BENCHMARK_CAPTURE(Reload, policies, ManyPolicies)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(Reload, overrides, ManyOverrides)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace sluice::bench
