#ifndef SLUICE_CORE_STORE_MEMORY_COUNTERS_H_
#define SLUICE_CORE_STORE_MEMORY_COUNTERS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "core/decision/batch.h"
#include "core/store/memory/budget.h"
#include "core/store/memory/definition.h"
#include "core/store/memory/recorder.h"
#include "core/store/memory/shards.h"
#include "core/store/memory/table.h"

namespace sluice {

// All the counters of one definition. A method that takes a key, a check or a shard needs that
// shard's lock.
class Counters {
 public:
  Counters(Definition definition, Budget& budget);
  ~Counters();

  const Definition& definition() const { return definition_; }
  int64_t size(Part part) const { return sizes_[Index(part)].load(std::memory_order_relaxed); }
  bool empty() const { return size(Part::kOwn) == 0 && size(Part::kOverflow) == 0; }
  // The key of a service-wide limit's one counter.
  CounterKey service_key() const { return service_key_; }

  // These two need every decision to have stopped. The first takes a place among the definitions,
  // and a number of overflow slots unless the old ones are in use.
  void Place(uint32_t index, uint32_t overflow_slots);
  // Takes over the states of `previous` as of `now`. Each is converted when it is first needed, or
  // when its shard is migrated.
  void Succeed(Counters& previous, Micros now);
  void Migrate(size_t shard);

  void Prefetch(CounterKey key) const {
    if (const Shelf* shelf = shelves_[ShardOf(key)].get()) shelf->tables[0].Prefetch(key);
  }

  void PrefetchFurther(CounterKey key) const {
    if (const Shelf* shelf = shelves_[ShardOf(key)].get()) shelf->tables[0].PrefetchFurther(key);
  }

  // Converts what the check needs, if a reload has yet to. That moves other states, so every check
  // of a request is prepared before any is loaded.
  void Prepare(const Check& check) {
    if (inheritance_ == nullptr || inheritance_->shelves[ShardOf(check.key)] == nullptr) return;
    MigrateOne(Part::kOwn, check.key, check.tag);
    MigrateOne(Part::kOverflow, SharedKey(check), check.tag);
  }

  // Finds the check's counter. A client that has none starts from its overflow counter.
  void Load(const Check& check, Counter& counter) {
    Find(Part::kOwn, check.key, counter);
    if (!counter.stored() && size(Part::kOverflow) > 0) StartFromOverflow(check, counter);
  }

  // Keeps the change that Decide made to a counter. Saving one that was not stored makes the other
  // loaded counters invalid, so those come first. `recorder` may be null.
  void SaveStored(const Check& check, Counter& counter, Recorder* recorder) {
    Save(Part::kOwn, check.key, check.tag, counter, /*whole=*/false, recorder);
  }
  void SaveNew(const Check& check, Counter& counter, Micros now, Recorder* recorder);

  // Repeats a recorded change, whatever the budget says, while no other thread uses any shard.
  // False if it cannot have been recorded.
  bool Restore(const Change& change, Micros now);
  // Forgets the shard's counters that are as new at `now`, and notes the others with `recorder` if
  // there is one. Returns how many are left.
  size_t Sweep(size_t shard, Micros now, Recorder* recorder);

 private:
  // One shard's tables, by Part. It exists only while it holds something.
  struct Shelf {
    explicit Shelf(StateShape shape) : tables{Table(shape), Table(shape)} {}
    int64_t bytes() const { return int64_t{sizeof(Shelf)} + tables[0].bytes() + tables[1].bytes(); }

    std::array<Table, 2> tables;
  };
  using Shelves = std::array<std::unique_ptr<Shelf>, kShards>;
  struct Inheritance {
    Definition definition;
    Micros since;
    Shelves shelves;
  };
  class Weighing;

  static size_t Index(Part part) { return static_cast<size_t>(part); }

  CounterKey SharedKey(const Check& check) const {
    return OverflowKey(check.key, check.tag, definition_.overflow_slots);
  }
  void Find(Part part, CounterKey key, Counter& counter) {
    counter.Reset();
    if (Shelf* shelf = shelves_[ShardOf(key)].get()) shelf->tables[Index(part)].Find(key, counter);
  }
  void StartFromOverflow(const Check& check, Counter& counter);
  void Save(Part part, CounterKey key, OverrideTag tag, Counter& counter, bool whole,
            Recorder* recorder) {
    if (counter.grew() && !MayKeep(part, counter.state())) [[unlikely]] {
      Coarsen(part, counter.state());
      whole = true;
    }
    if (recorder != nullptr) recorder->Note({index_, part, key, tag, whole, &counter.state()});
    Write(part, key, tag, counter);
  }
  void Write(Part part, CounterKey key, OverrideTag tag, Counter& counter) {
    if (!counter.stored() || counter.state().empty()) return InsertOrErase(part, key, tag, counter);
    budget_.Add(shelves_[ShardOf(key)]->tables[Index(part)].Update(counter));
  }
  void InsertOrErase(Part part, CounterKey key, OverrideTag tag, Counter& counter);
  void Coarsen(Part part, State& log);
  bool MayKeep(Part part, const State& log) const;
  void MigrateOne(Part part, CounterKey key, OverrideTag tag);
  void Convert(Part part, CounterKey key, OverrideTag tag, State state);
  Table& MakeTable(Part part, size_t shard);
  void Drop(std::unique_ptr<Shelf>& shelf);

  Definition definition_;
  Budget& budget_;
  const CounterKey service_key_;
  uint32_t index_ = 0;
  std::unique_ptr<Inheritance> inheritance_;
  Shelves shelves_;
  alignas(64) std::array<std::atomic<int64_t>, 2> sizes_{};
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_COUNTERS_H_
