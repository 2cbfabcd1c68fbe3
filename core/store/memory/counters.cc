#include "core/store/memory/counters.h"

#include <xxhash.h>

#include <utility>

namespace sluice {
namespace {

// No log needs this many marks unless adjustments keep overdrawing it.
constexpr size_t kMaxMarks = size_t{1} << 17;

// Wide enough for any time that an algorithm stores, and too narrow for its sums to overflow.
bool IsStorableTime(Micros time) { return time > -64 * kCentury && time < 64 * kCentury; }

}  // namespace

// Accounts for whatever happens to a table during its lifetime.
class Counters::Weighing {
 public:
  Weighing(Counters& counters, Part part, const Table& table)
      : counters_(counters),
        part_(part),
        table_(table),
        size_(table.size()),
        bytes_(table.bytes()) {}
  Weighing(const Weighing&) = delete;
  Weighing& operator=(const Weighing&) = delete;
  ~Weighing() {
    counters_.sizes_[Index(part_)].fetch_add(static_cast<int64_t>(table_.size() - size_),
                                             std::memory_order_relaxed);
    counters_.budget_.Add(table_.bytes() - bytes_);
  }

 private:
  Counters& counters_;
  const Part part_;
  const Table& table_;
  const size_t size_;
  const int64_t bytes_;
};

Counters::Counters(Definition definition, Budget& budget)
    : definition_(std::move(definition)),
      budget_(budget),
      service_key_(ServiceKey(XXH3_64bits(definition_.policy.data(), definition_.policy.size()))) {}

Counters::~Counters() {
  for (std::unique_ptr<Shelf>& shelf : shelves_) Drop(shelf);
}

void Counters::Place(uint32_t index, uint32_t overflow_slots) {
  index_ = index;
  if (size(Part::kOverflow) == 0) definition_.overflow_slots = overflow_slots;
}

void Counters::Succeed(Counters& previous, Micros now) {
  const AlgorithmPtr& before = previous.definition_.algorithm;
  const bool starts_fresh = before != nullptr && before->settings().algorithm !=
                                                     definition_.algorithm->settings().algorithm;
  if (previous.empty() || starts_fresh) return;
  definition_.overflow_slots = previous.definition_.overflow_slots;
  for (size_t part = 0; part < sizes_.size(); ++part) sizes_[part] = previous.sizes_[part].load();
  inheritance_ = std::make_unique<Inheritance>(
      Inheritance{std::move(previous.definition_), now, std::move(previous.shelves_)});
}

void Counters::Migrate(size_t shard) {
  if (inheritance_ == nullptr || inheritance_->shelves[shard] == nullptr) return;
  for (const Part part : {Part::kOwn, Part::kOverflow}) {
    Table& old = inheritance_->shelves[shard]->tables[Index(part)];
    const Weighing weighing(*this, part, old);
    old.EraseIf([&](CounterKey key, OverrideTag tag, State& state) {
      Convert(part, key, tag, std::move(state));
      return true;
    });
  }
  Drop(inheritance_->shelves[shard]);
}

void Counters::MigrateOne(Part part, CounterKey key, OverrideTag tag) {
  Table& old = inheritance_->shelves[ShardOf(key)]->tables[Index(part)];
  Counter counter;
  old.Find(key, counter);
  if (!counter.stored()) return;
  const Weighing weighing(*this, part, old);
  Convert(part, key, tag, std::move(counter.state()));
  old.Erase(key, counter);
}

void Counters::Convert(Part part, CounterKey key, OverrideTag tag, State state) {
  const Algorithm* before = inheritance_->definition.RuleFor(tag);
  const Algorithm* after = definition_.RuleFor(tag);
  if (before == nullptr || after == nullptr || before->IsFresh(state, inheritance_->since) ||
      before->settings().algorithm != after->settings().algorithm) {
    return;
  }
  after->Inherit(state, *before, inheritance_->since);
  Table& table = MakeTable(part, ShardOf(key));
  const Weighing weighing(*this, part, table);
  table.Insert(key, tag, std::move(state));
}

void Counters::StartFromOverflow(const Check& check, Counter& counter) {
  Counter shared;
  Find(Part::kOverflow, SharedKey(check), shared);
  if (shared.stored()) budget_.overflows.fetch_add(1, std::memory_order_relaxed);
  counter.state() = shared.state();
}

void Counters::SaveNew(const Check& check, Counter& counter, Micros now, Recorder* recorder) {
  const Shelf* shelf = shelves_[ShardOf(check.key)].get();
  const int64_t bytes =
      static_cast<int64_t>(counter.state().heap_bytes()) +
      (shelf != nullptr ? shelf->tables[0].BytesToInsert() : static_cast<int64_t>(sizeof(Shelf)));
  const bool has_room = definition_.scope == Scope::kService || budget_.AdmitsNewcomer(bytes);
  if (has_room || check.spent == 0) {
    // A refund to a shared counter would be a gift to the others. An empty state is still
    // recorded, since the request moved time on.
    if (!has_room) counter.Reset();
    return Save(Part::kOwn, check.key, check.tag, counter, /*whole=*/true, recorder);
  }
  // The charge is made again on the shared counter as it stands, which another charge of the same
  // request may have changed.
  const CounterKey key = SharedKey(check);
  Find(Part::kOverflow, key, counter);
  if (!counter.stored()) budget_.overflows.fetch_add(1, std::memory_order_relaxed);
  check.algorithm->Spend(counter.state(), check.spent, now);
  Save(Part::kOverflow, key, check.tag, counter, /*whole=*/!counter.stored(), recorder);
}

void Counters::Coarsen(Part part, State& log) {
  log.Coarsen();
  if (part == Part::kOwn) budget_.overflows.fetch_add(1, std::memory_order_relaxed);
}

void Counters::InsertOrErase(Part part, CounterKey key, OverrideTag tag, Counter& counter) {
  if (!counter.stored() && counter.state().empty()) return;
  Table& table = MakeTable(part, ShardOf(key));
  const Weighing weighing(*this, part, table);
  if (counter.stored()) return table.Erase(key, counter);
  table.Insert(key, tag, std::move(counter.state()));
}

bool Counters::MayKeep(Part part, const State& log) const {
  if (part == Part::kOverflow) return log.size() <= kMaxOverflowMarks;
  return log.size() <= kMaxMarks &&
         (definition_.scope == Scope::kService ||
          budget_.AdmitsLongerLog(static_cast<int64_t>(log.heap_bytes() / 2)));
}

bool Counters::Restore(const Change& change, Micros now) {
  const Algorithm* rule = definition_.RuleFor(change.tag);
  if (rule == nullptr) return false;
  const bool is_log = rule->shape() == StateShape::kLog;
  const State& marks = *change.state;
  if (!is_log && marks.size() > 1) return false;

  Counter counter;
  Find(change.part, change.key, counter);
  State& state = counter.state();
  if (change.whole || marks.empty() || !is_log) state.Clear();
  bool valid = true;
  for (size_t i = 0; valid && i < marks.size(); ++i) {
    const Mark mark = marks[i];
    while (!state.empty() && state.time(state.size() - 1) >= mark.time) state.DropNewest();
    // A log's expired marks go as they did when it was written.
    if (is_log) rule->Inherit(state, *rule, now);
    valid = IsStorableTime(mark.time) && rule->IsValid(mark) &&
            (!is_log || state.Sum() + mark.amount <= 64 * kMaxUsage);
    if (valid) state.Append(mark);
  }
  if (counter.stored() || state.empty()) {
    Write(change.part, change.key, change.tag, counter);
    return valid;
  }
  // Nobody else is counting. An atomic addition would wait for the new slot to reach the cache.
  Table& table = MakeTable(change.part, ShardOf(change.key));
  const int64_t bytes = table.bytes();
  table.Insert(change.key, change.tag, std::move(state));
  budget_.Add(table.bytes() - bytes);
  sizes_[Index(change.part)].store(size(change.part) + 1, std::memory_order_relaxed);
  return valid;
}

size_t Counters::Sweep(size_t shard, Micros now, Recorder* recorder) {
  if (shelves_[shard] == nullptr) return 0;
  size_t left = 0;
  for (const Part part : {Part::kOwn, Part::kOverflow}) {
    Table& table = shelves_[shard]->tables[Index(part)];
    const Weighing weighing(*this, part, table);
    table.EraseIf([&](CounterKey key, OverrideTag tag, const State& state) {
      if (definition_.RuleFor(tag)->IsFresh(state, now)) return true;
      if (recorder != nullptr) recorder->Note({index_, part, key, tag, /*whole=*/true, &state});
      return false;
    });
    left += table.size();
  }
  if (left == 0) Drop(shelves_[shard]);
  return left;
}

Table& Counters::MakeTable(Part part, size_t shard) {
  std::unique_ptr<Shelf>& shelf = shelves_[shard];
  if (shelf == nullptr) {
    shelf = std::make_unique<Shelf>(definition_.shape());
    budget_.Add(shelf->bytes());
  }
  return shelf->tables[Index(part)];
}

void Counters::Drop(std::unique_ptr<Shelf>& shelf) {
  if (shelf == nullptr) return;
  budget_.Add(-shelf->bytes());
  shelf.reset();
}

}  // namespace sluice
