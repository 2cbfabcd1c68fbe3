// The time that a decision takes in the library. Names are "what/how/clients".

#include <benchmark/benchmark.h>

#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "sluice/rate_limiter.h"
#include "tests/bench/core/workload.h"

namespace sluice::bench {
namespace {

constexpr int64_t kServiceLimit = 1'000'000'000;

// Filling ten million clients takes seconds, so one subject lasts through its repetitions.
template <typename Subject>
Subject& Prepared(const std::string& name, const std::function<std::unique_ptr<Subject>()>& make) {
  static std::string prepared;
  static std::unique_ptr<Subject> subject;
  if (std::exchange(prepared, name) != name) {
    subject.reset();
    subject = make();
  }
  return *subject;
}

// The floor: the least that any limiter with a table of names must do.
void BareMap(benchmark::State& state, int64_t clients) {
  using Map = absl::flat_hash_map<std::string, int64_t>;
  const Names& names = Names::Of(clients);
  Map& map = Prepared<Map>(absl::StrCat(clients), [&] {
    auto filled = std::make_unique<Map>();
    for (int64_t i = 0; i < clients; ++i) (*filled)[names[i]] = 0;
    return filled;
  });
  // Until a process has had a second thread, glibc's mutex takes no real lock.
  std::thread([] {}).join();
  std::mutex mutex;
  size_t cursor = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const absl::string_view name = names.Next(cursor);
    const std::lock_guard lock(mutex);
    benchmark::DoNotOptimize(++map[name]);
  }
}

void EmbeddedClass(benchmark::State& state, int64_t clients) {
  const Names& names = Names::Of(clients);
  RateLimiter limiter(1'000'000, absl::Minutes(1), kServiceLimit, absl::Seconds(1));
  Micros now = 0;
  size_t cursor = 0;
  const auto allow = [&] {
    const absl::string_view name = names.Next(cursor);
    return limiter.Allow({name.data(), name.size()}, absl::FromUnixMicros(++now));
  };
  for (int64_t i = 0; i < clients; ++i) allow();
  for ([[maybe_unused]] auto iteration : state) {
    if (!allow()) state.SkipWithError("refused");
  }
}

struct Run {
  std::string name;
  int64_t clients;
  std::function<PolicySpec()> policy;
  size_t batch_size = 1;
  bool accepting = true;
};

// Sends requests 1 us apart.
struct Sender {
  // Returns how many were allowed.
  size_t Send(Limiter& limiter, const Names& names, size_t count, int64_t cost) {
    batch.Clear();
    for (size_t i = 0; i < count; ++i) {
      batch.Add(Action::kAllow).time = ++now;
      batch.AddCharge({.client = names.Next(cursor), .cost = cost});
    }
    limiter.DecideAndWait(batch);
    size_t allowed = 0;
    for (const Decision& decision : batch.decisions()) allowed += decision.allowed ? 1 : 0;
    return allowed;
  }

  Micros now = 0;
  size_t cursor = 0;
  Batch batch;
};

struct Filled {
  std::unique_ptr<Limiter> limiter;
  Sender sender;
};

Filled& Fill(const Run& run) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return Prepared<Filled>(run.name, [&] {
    auto filled = std::make_unique<Filled>(Filled{MakeLimiter(run.policy())});
    for (int64_t sent = 0; sent < 2 * run.clients; sent += 250) {
      filled->sender.Send(*filled->limiter, Names::Of(run.clients), 250, run.accepting ? 1 : 10);
    }
    return filled;
  });
}

void Decide(benchmark::State& state, const Run& run) {
  Filled& filled = Fill(run);
  const Names& names = Names::Of(run.clients);
  Sender second = {.cursor = static_cast<size_t>(run.clients / 2)};
  Sender& sender = state.thread_index() == 0 ? filled.sender : second;
  while (state.KeepRunningBatch(static_cast<int64_t>(run.batch_size))) {
    const size_t allowed = sender.Send(*filled.limiter, names, run.batch_size, 1);
    if (allowed != (run.accepting ? run.batch_size : 0)) state.SkipWithError("wrong verdict");
  }
}

PolicySpec BothLimits() {
  return {.limits = {ClientBucket(1'000'000, kMinute), ServiceWindow(kServiceLimit, kSecond)}};
}

// 100,000 clients from number `first` on each have an override, on one of a hundred plans.
PolicySpec WithOverrides(int64_t first) {
  PolicySpec policy = BothLimits();
  for (int64_t i = first; i < first + 100'000; ++i) {
    const Settings plan = ClientBucket(1'000'000 + i % 100, kMinute).settings;
    policy.overrides.push_back({{ClientName(i)}, {{"client", plan}}});
  }
  return policy;
}

benchmark::internal::Benchmark* Register(Run run) {
  run.name = absl::StrCat(run.name, "/", run.clients);
  return benchmark::RegisterBenchmark(run.name.c_str(), Decide, run)->UseRealTime();
}

const bool kDecisionsRegistered = [] {
  Register({"no_overrides/batched", 100'000, BothLimits, 256});
  Register({"overrides/all", 100'000, [] { return WithOverrides(0); }, 256});
  Register({"overrides/tenth", 100'000, [] { return WithOverrides(90'000); }, 256});
  for (const int64_t clients : {10'000, 1'000'000, 10'000'000}) {
    benchmark::RegisterBenchmark(absl::StrCat("bare_map/single/", clients).c_str(), BareMap,
                                 clients);
    if (clients == 10'000) {
      benchmark::RegisterBenchmark("embedded_class/single/10000", EmbeddedClass, clients);
    }
    Register({"both_limits/single", clients, BothLimits});
    Register({"both_limits/batched", clients, BothLimits, 256});
    if (clients == 1'000'000) {
      Register({"both_limits/two_threads", clients, BothLimits, 256})->Threads(2);
      continue;
    }
    for (const Contender& contender : Contenders(clients)) {
      const auto only = [](const Settings& settings) {
        return [settings] { return PolicySpec{.limits = {{"client", settings}}}; };
      };
      Register({contender.name + "/accepted", clients, only(contender.accepting), 256});
      Register({contender.name + "/refused", clients, only(contender.refusing), 256, false});
    }
  }
  return true;
}();

}  // namespace
}  // namespace sluice::bench
