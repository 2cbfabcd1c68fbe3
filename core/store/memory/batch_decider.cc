#include "core/store/memory/batch_decider.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/decision/decide.h"
#include "core/policy/settings_history.h"
#include "core/store/memory/shard_guard.h"

namespace sluice {
namespace {

constexpr size_t kGroupSize = 32;

// Requests with more checks than this are rare, and may allocate.
constexpr size_t kUsualChecks = 4;

// A refund changes the newest mark that it leaves, and a charge may then add one.
size_t ChangedMarks(const Check& check, const State& state) {
  return std::min<size_t>(state.size(), check.refund > 0 ? 2 : 1);
}

}  // namespace

BatchDecider::BatchDecider(CounterTables& tables, Recorder* recorder, Batch& batch,
                           const FingerprintKey& key, Micros clock_time)
    : tables_(tables),
      recorder_(recorder),
      batch_(batch),
      clock_time_(clock_time),
      checks_(batch.checks().data()) {
  thread_local std::vector<Location> locations;
  if (locations.size() < batch.checks().size()) locations.resize(batch.checks().size());
  locations_ = locations.data();

  const Check* hashed = nullptr;
  for (const Check& check : batch.checks()) {
    const Limit& limit = *check.limit;
    uint64_t fingerprint = 0;
    if (limit.scope == Scope::kClient) {
      // The limits of one charge share its client's very bytes.
      const bool is_hashed = hashed != nullptr && hashed->client.data() == check.client.data() &&
                             hashed->client.size() == check.client.size();
      fingerprint = is_hashed ? LocationOf(*hashed).fingerprint : Fingerprint(key, check.client);
      hashed = &check;
    }
    LocationOf(check) = {fingerprint, ShardOf(limit.scope, limit.id, fingerprint), nullptr};
  }
}

void BatchDecider::DecideGroup() {
  ShardGuard guard(tables_);
  const auto try_lock = [&](size_t request) {
    for (const Check& check : batch_.decision(request).checks) {
      if (!guard.TryAdd(LocationOf(check).shard)) return false;
    }
    return true;
  };
  const size_t first = next_request_;
  while (!try_lock(first)) guard.WaitForBusyShard();
  const size_t most = std::min(batch_.size(), first + kGroupSize);
  do {
    ++next_request_;
  } while (next_request_ < most && try_lock(next_request_));
  Prefetch(absl::MakeConstSpan(batch_.decision(first).checks.begin(),
                               batch_.decision(next_request_ - 1).checks.end()),
           next_request_ == first + 1);
  guard.LockService();

  std::array<Loaded, kUsualChecks> loaded;
  std::array<State*, kUsualChecks> states;
  Micros latest = tables_.latest();
  for (size_t i = first; i < next_request_; ++i) {
    if (!batch_.decision(i).error.ok()) continue;
    const Micros now = std::max(batch_.request(i).time.value_or(clock_time_), latest);
    const size_t checks = batch_.decision(i).checks.size();
    const bool recorded = checks <= kUsualChecks
                              ? DecideRequest(i, now, loaded.data(), states.data())
                              : DecideRequest(i, now, std::vector<Loaded>(checks).data(),
                                              std::vector<State*>(checks).data());
    if (recorded) latest = now;
  }
  tables_.Advance(latest);
  if (recorder_ != nullptr) recorder_->Commit(latest);
}

inline Table* BatchDecider::FindTable(const Check& check) const {
  Location& location = LocationOf(check);
  if (location.table != nullptr) return location.table;
  Shard& shard = tables_.shard(location.shard);
  shard.lock.AssertHeld();
  return location.table = shard.Find(check.limit->id, check.algorithm->kind());
}

inline void BatchDecider::Prefetch(absl::Span<const Check> checks, bool is_lone) const {
  bool has_many_logs = false;
  for (const Check& check : checks) {
    if (LocationOf(check).shard >= kClientShards) continue;
    if (const Table* table = FindTable(check)) {
      table->Prefetch(LocationOf(check).fingerprint);
      has_many_logs |= table->has_many_logs();
    }
  }
  if (!has_many_logs || is_lone) return;
  for (const auto step : {&Table::PrefetchBox, &Table::PrefetchLog}) {
    for (const Check& check : checks) {
      const Location& location = LocationOf(check);
      if (location.table != nullptr) (location.table->*step)(location.fingerprint);
    }
  }
}

inline bool BatchDecider::DecideRequest(size_t index, Micros now, Loaded* loaded, State** states) {
  const Request& request = batch_.request(index);
  Decision& decision = batch_.decision(index);
  const absl::Span<const Check> checks = decision.checks;
  for (size_t i = 0; i < checks.size(); ++i) {
    Load(checks[i], now, loaded[i]);
    states[i] = &loaded[i].counter.state();
  }
  Decide(request, states, now, decision);

  bool recorded = false;
  bool needs_finishing = false;
  const auto must_write = [&](size_t i) {
    return Changed(request, checks[i]) || loaded[i].has_new_rule;
  };
  for (size_t i = 0; i < checks.size(); ++i) {
    if (!must_write(i)) continue;
    const Check& check = checks[i];
    const Location& location = LocationOf(check);
    Counter& counter = loaded[i].counter;
    recorded |= Changed(request, check);
    if (recorder_ != nullptr) {
      const State& state = counter.state();
      recorder_->Note({check.limit->full_name(),
                       *check.algorithm,
                       {location.fingerprint},
                       state,
                       loaded[i].has_new_rule ? state.size() : ChangedMarks(check, state)});
    }
    Shard& shard = tables_.shard(location.shard);
    shard.lock.AssertHeld();
    tables_.WriteInPlace(shard, location.table, {location.fingerprint}, *check.algorithm, counter);
    needs_finishing |= !counter.written() || location.table->should_widen();
  }
  for (size_t i = 0; needs_finishing && i < checks.size(); ++i) {
    if (!must_write(i)) continue;
    const Location& location = LocationOf(checks[i]);
    Shard& shard = tables_.shard(location.shard);
    shard.lock.AssertHeld();
    tables_.FinishWrite(shard, location.table, checks[i].limit->full_name(), {location.fingerprint},
                        *checks[i].algorithm, loaded[i].counter);
  }
  return recorded;
}

inline void BatchDecider::Load(const Check& check, Micros now, Loaded& loaded) const {
  Counter& counter = loaded.counter;
  counter.Reset();
  loaded.has_new_rule = false;
  if (const Table* table = FindTable(check)) table->Find(LocationOf(check).fingerprint, counter);
  if (counter.stored() && counter.rule().id() != check.algorithm->id()) [[unlikely]] {
    TakeUpRule(check, now, loaded);
  }
}

// A counter that has run out is not erased, since a look may be ahead of the store's time.
void BatchDecider::TakeUpRule(const Check& check, Micros now, Loaded& loaded) const {
  Counter& counter = loaded.counter;
  if (counter.rule().IsFresh(counter.state(), now)) return counter.StartAfresh();
  loaded.has_new_rule = true;
  if (counter.rule().stored_id() == check.algorithm->stored_id()) return;
  const Micros changed_at = batch_.policies().history().ChangedAt(*check.limit, check.client);
  check.algorithm->ConvertState(counter.state(), counter.rule(), std::min(changed_at, now));
}

}  // namespace sluice
