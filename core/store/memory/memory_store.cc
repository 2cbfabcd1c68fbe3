#include "core/store/memory/memory_store.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/decision/decide.h"

namespace sluice {
namespace {

// Requests are locked, prefetched and decided in groups, which overlap their cache misses and take
// a service-wide lock once between them. A group ends early at a shard that another thread holds.
constexpr size_t kGroupSize = 32;

// Requests with more checks than this are rare, and may allocate.
constexpr size_t kUsualChecks = 4;

std::string AtCapMessage(int64_t max_bytes) {
  return absl::StrCat("memory is at its cap of ", FormatBytes(max_bytes),
                      ", so new clients share overflow counters: raise --max-memory");
}

}  // namespace

MemoryStore::MemoryStore(const MemoryOptions& options)
    : MemoryStore(options, std::make_unique<Ledger>(options.max_bytes), RandomFingerprintKey(),
                  nullptr) {}

MemoryStore::MemoryStore(const MemoryOptions& options, std::unique_ptr<Ledger> ledger,
                         const FingerprintKey& key, Recorder* recorder)
    : options_(options), ledger_(std::move(ledger)), key_(key), recorder_(recorder) {
  clock_lag_ = std::max<Micros>(0, ledger_->latest() - ReadClock());
  if (!uses_caller_time() && clock_lag_ >= kSecond) {
    Log(LogLevel::kWarning,
        absl::StrCat("the clock is ", FormatDuration(clock_lag_ / kSecond * kSecond),
                     " behind the stored state, so time goes on from there. If the state's time is "
                     "the wrong one, move its directory aside"));
  }
  if (options.sweep_in_background) {
    sweeper_.Start(std::chrono::seconds(1), [this] { return SweepInBackground(); });
  }
}

bool MemoryStore::Decide(Batch& batch, const Done& /*done*/) {
  const Micros clock_time = ReadClock();
  MakeKeys(batch.checks());
  for (absl::Span<Request> rest = batch.requests(); !rest.empty();) {
    rest.remove_prefix(DecideGroup(batch, rest, clock_time));
  }
  if (!options_.sweep_in_background) SweepInProportion(batch.requests().size());
  return true;
}

inline void MemoryStore::MakeKeys(absl::Span<Check> checks) const {
  const Check* hashed = nullptr;
  uint64_t fingerprint = 0;
  for (Check& check : checks) {
    if (check.limit->scope == Scope::kService) {
      check.key = CountersOf(check).service_key();
      continue;
    }
    // The limits of one charge share its client's very bytes.
    if (hashed == nullptr || hashed->client.data() != check.client.data() ||
        hashed->client.size() != check.client.size()) {
      hashed = &check;
      fingerprint = Fingerprint(key_, check.client);
    }
    check.key = ClientKey(fingerprint, check.tag);
  }
}

inline size_t MemoryStore::DecideGroup(Batch& batch, absl::Span<Request> requests,
                                       Micros clock_time) {
  ShardGuard guard(ledger_->locks());
  guard.Add(batch.checks(requests[0]));
  size_t size = 1;
  const size_t most = std::min(requests.size(), kGroupSize);
  while (size < most && guard.TryAdd(batch.checks(requests[size]))) ++size;
  const absl::Span<const Check> checks_of_group(
      batch.checks(requests[0]).begin(),
      batch.checks(requests[size - 1]).end() - batch.checks(requests[0]).begin());
  for (const Check& check : checks_of_group) {
    if (ShardOf(check.key) < kClientShards) CountersOf(check).Prefetch(check.key);
  }
  for (const Check& check : size > 1 ? checks_of_group : absl::Span<const Check>()) {
    if (ShardOf(check.key) < kClientShards) CountersOf(check).PrefetchFurther(check.key);
  }
  guard.LockService();

  std::array<Counter, kUsualChecks> counters;
  std::array<State*, kUsualChecks> states;
  Micros latest = ledger_->latest();
  for (Request& request : requests.first(size)) {
    if (!request.decision.error.ok()) continue;
    const Micros now = std::max(request.time.value_or(clock_time), latest);
    const absl::Span<Check> checks = batch.checks(request);
    const bool changed =
        checks.size() <= kUsualChecks
            ? DecideLocked(request, checks, now, counters.data(), states.data())
            : DecideLocked(request, checks, now, std::vector<Counter>(checks.size()).data(),
                           std::vector<State*>(checks.size()).data());
    if (changed) latest = now;
  }
  ledger_->Advance(latest);
  if (recorder_ != nullptr) recorder_->Commit(latest);
  return size;
}

inline bool MemoryStore::DecideLocked(Request& request, absl::Span<Check> checks, Micros now,
                                      Counter* counters, State** states) {
  if (ledger_->is_migrating()) [[unlikely]] {
    for (const Check& check : checks) CountersOf(check).Prepare(check);
  }
  for (size_t i = 0; i < checks.size(); ++i) {
    CountersOf(checks[i]).Load(checks[i], counters[i]);
    states[i] = &counters[i].state();
  }
  sluice::Decide(request, checks, states, now);

  bool any_stored = false;
  bool any_new = false;
  for (size_t i = 0; i < checks.size(); ++i) {
    if (!Changed(request, checks[i])) continue;
    (counters[i].stored() ? any_stored : any_new) = true;
    if (counters[i].stored()) CountersOf(checks[i]).SaveStored(checks[i], counters[i], recorder_);
  }
  for (size_t i = 0; any_new && i < checks.size(); ++i) {
    if (!Changed(request, checks[i]) || counters[i].stored()) continue;
    CountersOf(checks[i]).SaveNew(checks[i], counters[i], now, recorder_);
  }
  return any_stored || any_new;
}

void MemoryStore::ApplyPolicies(const std::shared_ptr<const PolicySet>& policies,
                                SwitchOver switch_over) {
  const auto bind = [&] {
    bindings_.clear();
    size_t next = 0;
    for (const Limit* limit : policies->limits()) {
      Counters* plain = &(*ledger_)[next++];
      bindings_.push_back({plain, limit->overridden.empty() ? nullptr : &(*ledger_)[next++]});
    }
  };
  ledger_->Redefine(DefinitionsOf(*policies, ledger_->budget().overflow_bytes()),
                    [&](absl::FunctionRef<void()> redefine) {
                      switch_over([&] {
                        ledger_->Advance(ReadClock());
                        redefine();
                        bind();
                        if (recorder_ == nullptr) return;
                        recorder_->Define(ledger_->definitions(), ledger_->latest());
                      });
                    });
  for (const auto& policy : policies->policies()) {
    for (size_t i = 0; i < policy->limits().size(); ++i) ForgetOverridden(policy->limits()[i], i);
  }
}

// What a client used before it moved into an override must not be waiting for it if it moves out.
// Where ranges overlap, a listed client may still be using its ordinary counter.
void MemoryStore::ForgetOverridden(const Limit& limit, size_t place) {
  Counters& counters = *bindings_[limit.index].plain;
  if (limit.scope == Scope::kService || counters.empty() || limit.policy->overrides_may_overlap())
    return;
  for (const auto& [client, override] : limit.policy->overrides()) {
    if (override.algorithms[place] == limit.algorithm.get()) continue;
    Check check;
    check.key = ClientKey(Fingerprint(key_, client), kNoOverride);
    const std::lock_guard lock(ledger_->locks()[ShardOf(check.key)]);
    Counter counter;
    counters.Load(check, counter);
    if (!counter.stored()) continue;
    counter.state().Clear();
    counters.SaveStored(check, counter, recorder_);
    if (recorder_ != nullptr) recorder_->Commit(ledger_->latest());
  }
}

StoreStatus MemoryStore::status() const {
  const Budget& budget = ledger_->budget();
  return {.kind = "memory",
          .problem = overflowing_ ? AtCapMessage(budget.max_bytes()) : "",
          .clients = ledger_->CountClients(),
          .memory_bytes = budget.used_bytes(),
          .max_memory_bytes = budget.max_bytes(),
          .overflows = budget.overflows};
}

void MemoryStore::ForgetIdle() {
  ledger_->Advance(ReadClock());
  for (size_t shard = 0; shard < kShards; ++shard) ledger_->Sweep(shard);
}

// A shard is swept after four requests for each counter that the last one kept, so sweeping adds a
// constant to a request's cost and idle counters stay within a few times the live ones. Threads may
// lose each other's counts, which only delays a step.
inline void MemoryStore::SweepInProportion(size_t requests) {
  int64_t left =
      requests_until_sweep_.load(std::memory_order_relaxed) - static_cast<int64_t>(requests);
  while (left < 0) {
    ledger_->Advance(ReadClock());
    left += 64 + 4 * static_cast<int64_t>(ledger_->TrySweep(next_sweep_++ % kShards));
  }
  requests_until_sweep_.store(left, std::memory_order_relaxed);
}

// Works in slices short enough that a decision never waits long for the shard or for the core. A
// pass starts at most once a second, and takes at most a fiftieth of the time.
PeriodicTask::Pause MemoryStore::SweepInBackground() {
  using std::chrono::steady_clock;
  constexpr std::chrono::microseconds kSlice(250);
  ledger_->Advance(ReadClock());
  const steady_clock::time_point start = steady_clock::now();
  do {
    ledger_->Sweep(next_sweep_);
  } while (++next_sweep_ < kShards && steady_clock::now() - start < kSlice);
  pass_time_ += steady_clock::now() - start;
  if (next_sweep_ < kShards) return 4 * kSlice;

  next_sweep_ = 0;
  const Budget& budget = ledger_->budget();
  const int64_t overflows = budget.overflows;
  const bool overflowing = std::exchange(logged_overflows_, overflows) != overflows ||
                           budget.used_bytes() > budget.max_bytes();
  if (overflowing_.exchange(overflowing) != overflowing) {
    Log(overflowing ? LogLevel::kWarning : LogLevel::kInfo,
        overflowing ? AtCapMessage(options_.max_bytes) : "no more clients are overflowing");
  }
  return std::clamp<PeriodicTask::Pause>(
      std::chrono::ceil<PeriodicTask::Pause>(50 * std::exchange(pass_time_, {})),
      std::chrono::seconds(1), std::chrono::seconds(30));
}

}  // namespace sluice
