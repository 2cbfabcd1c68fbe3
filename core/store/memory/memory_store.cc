#include "core/store/memory/memory_store.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/store/memory/batch_decider.h"

namespace sluice {

MemoryStore::MemoryStore(const MemoryOptions& options)
    : MemoryStore(options, RandomFingerprintKey(), nullptr) {
  Start();
}

MemoryStore::MemoryStore(const MemoryOptions& options, const FingerprintKey& key,
                         Recorder* recorder)
    : options_(options), key_(key), recorder_(recorder), tables_(options.max_bytes) {}

void MemoryStore::Start() {
  if (!options_.sweep_in_background) return;
  sweeper_.Start(std::chrono::seconds(1), [this] { return SweepInBackground(); });
}

void MemoryStore::FitToCap() {
  for (size_t i = 0; i < kShards; ++i) tables_.ForgetIdle(i);
  for (size_t i = 0; i < kShards && tables_.budget().IsShort(); ++i) {
    tables_.ForgetIdle(i, Table::kMaxLoad);
  }
  evictor_.MakeRoom();
}

bool MemoryStore::Decide(Batch& batch, const Done& /*done*/) {
  BatchDecider decider(tables_, recorder_, batch, key_, ReadClock());
  while (!decider.done()) {
    decider.DecideGroup();
    if (tables_.budget().IsShort()) evictor_.MakeRoom();
  }
  if (!options_.sweep_in_background) SweepInProportion(batch.size());
  return true;
}

void MemoryStore::ApplyReload(SettingsHistory& history) {
  tables_.Advance(ReadClock());
  history.Begin(tables_.latest());
}

StoreStatus MemoryStore::status() const {
  const Budget& budget = tables_.budget();
  return {.kind = "memory",
          .problem = evictor_.is_active()
                         ? absl::StrCat("memory is at its cap of ", FormatBytes(budget.max_bytes()),
                                        ", so the least used counters are being forgotten: raise "
                                        "--max-memory")
                         : "",
          .clients = tables_.CountClients(),
          .memory_bytes = budget.used_bytes(),
          .max_memory_bytes = budget.max_bytes(),
          .forgotten = evictor_.forgotten(),
          .largest_forgotten_share = evictor_.largest_share()};
}

// A shard is swept after four requests for each counter that the last one kept, so sweeping adds a
// constant to a request's cost and idle counters stay within a few times the live ones. Threads may
// lose each other's counts, which only delays a step.
inline void MemoryStore::SweepInProportion(size_t requests) {
  int64_t left =
      requests_until_sweep_.load(std::memory_order_relaxed) - static_cast<int64_t>(requests);
  while (left < 0) {
    tables_.Advance(ReadClock());
    left += 64 + 4 * tables_.ForgetIdle(next_sweep_++ % kShards);
  }
  requests_until_sweep_.store(left, std::memory_order_relaxed);
}

// Works in slices short enough that a decision never waits long for the shard or for the core. A
// pass starts at most once a second, and takes at most a fiftieth of the time.
PeriodicTask::Pause MemoryStore::SweepInBackground() {
  using std::chrono::steady_clock;
  constexpr std::chrono::microseconds kSlice(250);
  tables_.Advance(ReadClock());
  const steady_clock::time_point start = steady_clock::now();
  do {
    tables_.ForgetIdle(next_sweep_);
  } while (++next_sweep_ < kShards && steady_clock::now() - start < kSlice);
  pass_time_ += steady_clock::now() - start;
  if (next_sweep_ < kShards) return 4 * kSlice;

  next_sweep_ = 0;
  return std::clamp<PeriodicTask::Pause>(
      std::chrono::ceil<PeriodicTask::Pause>(50 * std::exchange(pass_time_, {})),
      std::chrono::seconds(1), std::chrono::seconds(30));
}

}  // namespace sluice
