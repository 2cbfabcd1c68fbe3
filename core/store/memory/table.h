// The counters of one limit and algorithm in one shard, in as few bytes as they allow.
//
// It is a hash table with linear probing. A fingerprint is already a keyed hash, so it picks its
// slot directly, and a lookup costs one cache miss. The table may have any size, which lets it grow
// by a third and shrink to fit what the memory cap leaves. A slot is two words, or three:
//
//   the fingerprint
//   a mark's time (53 bits), which of the table's rules wrote it (9), `uncertain` (1), and a 1
//   the mark's amount, once enough marks in the table have one
//
// A state that does not fit, such as a log, is in a box on the heap, and the second word is its
// address. An empty slot's second word is 0.

#ifndef SLUICE_CORE_STORE_MEMORY_TABLE_H_
#define SLUICE_CORE_STORE_MEMORY_TABLE_H_

#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "core/algorithms/algorithm.h"
#include "core/algorithms/state.h"
#include "core/store/memory/budget.h"
#include "core/store/memory/word_array.h"

namespace sluice {

struct CounterKey {
  // Disk format 1 kept too little of some fingerprints to tell them from the one this far above.
  static constexpr uint64_t kUncertainty = uint64_t{1} << 55;

  uint64_t fingerprint = 0;  // Of the client's name, or 0 for a service-wide limit.
  bool uncertain = false;    // It stands for either of those two, until its client's next charge.
};

// One counter, out of its table. Valid until the table next moves its slots.
class Counter {
 public:
  Counter() = default;
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;

  State& state() const { return *state_; }
  // Whether the table has it. If not, the state is this object's own.
  bool stored() const { return slot_ != nullptr; }
  // Whether Table::Update has taken its state.
  bool written() const { return written_; }
  // What a stored counter was written with.
  const Algorithm& rule() const { return *rule_; }
  CounterKey key() const;

  // Gives it an empty state, and leaves the table's as it is.
  void StartAfresh() {
    copy_.Clear();
    if (copy_.heap_bytes() > 0) copy_ = State();
    state_ = &copy_;
  }
  // Makes it a new client's.
  void Reset() {
    StartAfresh();
    slot_ = nullptr;
    written_ = false;
  }

 private:
  friend class Table;

  State copy_;
  State* state_ = &copy_;
  uint64_t* slot_ = nullptr;
  const Algorithm* rule_ = nullptr;
  bool written_ = false;
};

// Not thread-safe.
class Table {
 public:
  enum class Visited : uint8_t { kKeep, kChanged, kErase };
  using Visitor = absl::FunctionRef<Visited(const Counter&)>;

  // How full a table is after it has grown, after it has been fitted, and at most.
  static constexpr double kGrownLoad = 0.6;
  static constexpr double kFittedLoad = 0.72;
  static constexpr double kMaxLoad = 0.8;

  explicit Table(LimitMemory& limit) : limit_(limit) { Rebuild(0, kGrownLoad); }
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  LimitMemory& limit() const { return limit_; }
  size_t size() const { return size_; }
  int64_t bytes() const { return extra_bytes_ + static_cast<int64_t>(words_.bytes()); }

  // GCC drops a call that only prefetches, as having no effect, unless it is inlined first.
  [[gnu::always_inline]] void Prefetch(uint64_t fingerprint) const {
    const uint64_t* slot = Home(fingerprint);
    __builtin_prefetch(slot);
    __builtin_prefetch(slot + 8);
  }
  // Whether it has enough logs that fetching them ahead pays. That takes two more steps, each once
  // the one before has arrived.
  bool has_many_logs() const { return logs_ >= 256; }
  void PrefetchBox(uint64_t fingerprint) const;
  void PrefetchLog(uint64_t fingerprint) const;

  // Points a reset counter at the client's state, if there is one.
  void Find(uint64_t fingerprint, Counter& counter) const {
    if (uint64_t* slot = Probe(fingerprint); slot[1] != 0) Unpack(slot, counter);
  }

  // Writes back a stored counter whose state is not empty. It moves no slot.
  void Update(Counter& counter, CounterKey key, const Algorithm& rule) {
    uint64_t* slot = counter.slot_;
    const State& state = counter.state();
    counter.written_ = true;
    if (!IsInline(slot) || counter.rule_->id() != rule.id() || !FitsInline(state)) {
      return Pack(slot, key, counter.state(), rule);
    }
    PackInline(slot, key, state.only(), slot[1] >> kRuleShift & kRuleMask);
  }

  // The rest may move slots.

  // Adds a client that it does not have, with a state that is not empty.
  void Insert(CounterKey key, State& state, const Algorithm& rule);
  // Removes a client that it has.
  void Erase(uint64_t fingerprint);
  // Whether a third word in each slot would take less than the boxes of marks with amounts do.
  bool should_widen() const { return stride_ == 2 && boxed_marks_ > size_ / 8; }
  void Widen();

  // Makes room for `count` counters in all.
  void Reserve(size_t count);
  // Visits every counter, and then shrinks the table if it is under `least_load` full.
  void Sweep(Visitor visit, double least_load);
  // Visits counters, in an order that is as good as random, for as long as `visit` returns true.
  void Scan(absl::FunctionRef<bool(const Counter&)> visit) const;

 private:
  friend class Counter;

  struct Box {
    State state;
    AlgorithmPtr rule;
    int64_t counted_bytes = 0;  // Its part of `extra_bytes_`.
  };
  struct Rule {
    uint64_t id = 0;
    AlgorithmPtr algorithm;  // Null if the place is free.
  };

  static constexpr uint64_t kInlineBit = 1;
  static constexpr uint64_t kUncertainBit = 2;
  static constexpr int kRuleShift = 2;
  static constexpr uint64_t kRuleMask = 511;
  static constexpr int kTimeShift = 11;

  static bool IsInline(const uint64_t* slot) { return (slot[1] & kInlineBit) != 0; }
  // Null unless the slot has one.
  static Box* BoxOf(const uint64_t* slot) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the word holds a mark or an address.
    return IsInline(slot) ? nullptr : reinterpret_cast<Box*>(slot[1] & ~kUncertainBit);
  }

  // The low bits pick the shard, and the top ones may be uncertain.
  uint64_t* Home(uint64_t fingerprint) const {
    return words_.data() + ((fingerprint >> 16 & UINT32_MAX) * capacity_ >> 32) * stride_;
  }
  uint64_t* Next(uint64_t* slot) const {
    slot += stride_;
    return slot == end_ ? words_.data() : slot;
  }
  // The client's slot, or else the empty one where it would go.
  uint64_t* Probe(uint64_t fingerprint) const {
    uint64_t* slot = Home(fingerprint);
    while (slot[1] != 0 && slot[0] != fingerprint &&
           (slot[0] + CounterKey::kUncertainty != fingerprint || (slot[1] & kUncertainBit) == 0)) {
      slot = Next(slot);
    }
    return slot;
  }

  bool FitsInline(const State& state) const {
    return state.heap_bytes() == 0 && (stride_ == 3 || state.only().amount == 0) &&
           static_cast<uint64_t>(state.only().time) >> (64 - kTimeShift) == 0;
  }
  void PackInline(uint64_t* slot, CounterKey key, const Mark& mark, uint64_t rule) const {
    slot[0] = key.fingerprint;
    slot[1] = static_cast<uint64_t>(mark.time) << kTimeShift | rule << kRuleShift |
              (key.uncertain ? kUncertainBit : 0) | kInlineBit;
    if (stride_ == 3) slot[2] = static_cast<uint64_t>(mark.amount);
  }
  void Unpack(uint64_t* slot, Counter& counter) const {
    counter.slot_ = slot;
    if (IsInline(slot)) {
      counter.state_ = &counter.copy_;
      counter.copy_.Set({static_cast<Micros>(slot[1] >> kTimeShift),
                         stride_ == 3 ? static_cast<int64_t>(slot[2]) : 0});
      counter.rule_ = rules_[slot[1] >> kRuleShift & kRuleMask].algorithm.get();
    } else {
      counter.state_ = &BoxOf(slot)->state;
      counter.rule_ = BoxOf(slot)->rule.get();
    }
  }

  // Fills a slot, whatever it held. It may move from `state`.
  void Pack(uint64_t* slot, CounterKey key, State& state, const Algorithm& rule);
  // The rule's place among the table's, or one past kRuleMask if it has no room for it.
  uint64_t PlaceOf(const Algorithm& rule);
  // Accounts for a box that now takes so many bytes, which is 0 for one that is going.
  void Recount(Box& box, int64_t bytes);
  void Clear(uint64_t* slot);
  // Puts a slot's words in the first empty slot from their home.
  void Place(uint64_t fingerprint, uint64_t word, uint64_t amount);
  void MoveTowardsHome(uint64_t* slot);
  void Rebuild(size_t count, double load, uint32_t stride = 0);

  WordArray words_;
  uint64_t* end_ = nullptr;
  uint32_t capacity_ = 0;
  uint32_t stride_ = 2;
  absl::InlinedVector<Rule, 1> rules_;
  uint32_t size_ = 0;
  uint32_t logs_ = 0;         // Boxes that hold a log.
  uint32_t boxed_marks_ = 0;  // The other boxes.
  // With an allowance for its place in its shard, and for the allocator's bookkeeping.
  int64_t extra_bytes_ = sizeof(Table) + 32;
  LimitMemory& limit_;
};

inline CounterKey Counter::key() const {
  return {slot_[0], (slot_[1] & Table::kUncertainBit) != 0};
}

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_TABLE_H_
