#ifndef SLUICE_CORE_STORE_MEMORY_TABLE_H_
#define SLUICE_CORE_STORE_MEMORY_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/algorithms/algorithm.h"
#include "core/algorithms/state.h"
#include "core/policy/policy.h"
#include "core/store/memory/page_allocator.h"
#include "core/store/memory/shards.h"

namespace sluice {

// One counter, out of its table to be judged. Valid until the table next takes a new key.
class Counter {
 public:
  Counter() = default;
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;

  State& state() { return *state_; }
  // Whether the table has it. If not, the state is this object's own.
  bool stored() const { return cell_ != nullptr; }
  // Whether its log has taken more room since it was found.
  bool grew() const { return state_->heap_bytes() > heap_bytes_; }

  // Makes it a new client's again.
  void Reset() {
    copy_.Clear();
    if (copy_.heap_bytes() > 0) copy_ = State();
    state_ = &copy_;
    cell_ = nullptr;
    heap_bytes_ = 0;
  }

 private:
  friend class Table;

  State copy_;
  State* state_ = &copy_;
  void* cell_ = nullptr;
  size_t heap_bytes_ = 0;
};

// The states of one limit in one shard, each in as few bytes as its shape allows: 8 for a time and
// 16 for a mark. Only the shape kLog keeps tags. Not thread-safe.
class Table {
 public:
  // Returns whether to erase the entry. It may move from the state only if it does.
  using Visitor = absl::FunctionRef<bool(CounterKey, OverrideTag, State&)>;

  explicit Table(StateShape shape);

  size_t size() const {
    return std::visit([](const auto& map) { return map.size(); }, map_);
  }
  // The memory that it holds, and how much more it may need to take one more key.
  int64_t bytes() const;
  int64_t BytesToInsert() const;
  static size_t BytesPerSlot(StateShape shape);

  // GCC drops a call that only prefetches, as having no effect, unless it is inlined first.
  [[gnu::flatten]] void Prefetch(CounterKey key) const {
    if (const auto* times = std::get_if<Map<Micros>>(&map_)) times->prefetch(key);
    if (const auto* marks = std::get_if<Map<Mark>>(&map_)) marks->prefetch(key);
    if (const auto* logs = std::get_if<Map<Tagged>>(&map_)) logs->prefetch(key);
    asm volatile("");
  }

  // Prefetches what only a lookup can locate: a slot that the key was pushed on to, and a log.
  void PrefetchFurther(CounterKey key) const {
    std::visit(
        [key](const auto& map) {
          if (map.size() < kCachedEntries) return;
          const auto found = map.find(key);
          if (found != map.end()) PrefetchCell(found->second);
        },
        map_);
  }

  // Points a reset counter at the key's state, if there is one.
  void Find(CounterKey key, Counter& counter) {
    std::visit(
        [&](auto& map) {
          const auto found = map.find(key);
          if (found == map.end()) return;
          counter.cell_ = &found->second;
          Unpack(found->second, counter);
        },
        map_);
  }

  // Writes back a stored counter whose state is not empty. Returns the change in bytes().
  int64_t Update(Counter& counter) {
    if (std::holds_alternative<Map<Micros>>(map_)) {
      *static_cast<Micros*>(counter.cell_) = counter.copy_.only().time;
    } else if (std::holds_alternative<Map<Mark>>(map_)) {
      *static_cast<Mark*>(counter.cell_) = counter.copy_.only();
    } else if (const size_t bytes = counter.state().heap_bytes(); bytes != counter.heap_bytes_) {
      const int64_t change = LogBytes(bytes) - LogBytes(std::exchange(counter.heap_bytes_, bytes));
      log_bytes_ += change;
      return change;
    }
    return 0;
  }

  // Adds a key that it does not have, with a state that is not empty.
  void Insert(CounterKey key, OverrideTag tag, State state);
  // Removes the key of a stored counter.
  void Erase(CounterKey key, const Counter& counter);
  // Visits every entry, and then shrinks the table if few are left.
  void EraseIf(Visitor visitor);

 private:
  struct Tagged {
    State state;
    OverrideTag tag;
  };
  template <typename Cell>
  using Map = absl::flat_hash_map<CounterKey, Cell, absl::Hash<CounterKey>, std::equal_to<>,
                                  PageAllocator<std::pair<const CounterKey, Cell>>>;

  // Tables smaller than this, in every shard, fit in the caches.
  static constexpr size_t kCachedEntries = 4096;

  template <typename Cell>
  static void PrefetchCell(const Cell& cell) {
    __builtin_prefetch(&cell);
    if constexpr (std::is_same_v<Cell, Tagged>) cell.state.Prefetch();
    asm volatile("");
  }
  static void Unpack(Micros time, Counter& counter) { counter.copy_.Set({time, 0}); }
  static void Unpack(const Mark& mark, Counter& counter) { counter.copy_.Set(mark); }
  static void Unpack(Tagged& tagged, Counter& counter) {
    counter.state_ = &tagged.state;
    counter.heap_bytes_ = tagged.state.heap_bytes();
  }
  // With an allowance for the allocator's own bookkeeping.
  static int64_t LogBytes(size_t heap_bytes) {
    return heap_bytes == 0 ? 0 : static_cast<int64_t>(heap_bytes) + 16;
  }
  int64_t SlotBytes(size_t capacity) const;
  size_t capacity() const;

  std::variant<Map<Micros>, Map<Mark>, Map<Tagged>> map_;  // In the order of StateShape.
  int64_t log_bytes_ = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_TABLE_H_
