#include "core/store/memory/table.h"

#include <type_traits>

namespace sluice {

Table::Table(StateShape shape) {
  if (shape == StateShape::kMark) map_.emplace<Map<Mark>>();
  if (shape == StateShape::kLog) map_.emplace<Map<Tagged>>();
}

size_t Table::BytesPerSlot(StateShape shape) {
  constexpr size_t kCellBytes[] = {sizeof(Micros), sizeof(Mark), sizeof(Tagged)};
  return 1 + sizeof(CounterKey) + kCellBytes[static_cast<size_t>(shape)];
}

size_t Table::capacity() const {
  return std::visit([](const auto& map) { return map.capacity(); }, map_);
}

int64_t Table::SlotBytes(size_t capacity) const {
  if (capacity == 0) return 0;
  const size_t bytes = (capacity + 1) * BytesPerSlot(static_cast<StateShape>(map_.index()));
  const size_t grain = bytes < kPageBytes ? 32 : kPageBytes;
  return static_cast<int64_t>((bytes + grain - 1) / grain * grain);
}

int64_t Table::bytes() const { return SlotBytes(capacity()) + log_bytes_; }

// Abseil's table doubles at 7/8 full, or from 25/32 full if erased slots have used up the rest.
int64_t Table::BytesToInsert() const {
  const size_t slots = capacity();
  const bool may_grow = slots < 16 || size() * 32 >= slots * 25;
  return may_grow ? SlotBytes(2 * slots + 1) - SlotBytes(slots) : 0;
}

void Table::Insert(CounterKey key, OverrideTag tag, State state) {
  if (auto* times = std::get_if<Map<Micros>>(&map_)) {
    times->try_emplace(key, state.only().time);
  } else if (auto* marks = std::get_if<Map<Mark>>(&map_)) {
    marks->try_emplace(key, state.only());
  } else {
    log_bytes_ += LogBytes(state.heap_bytes());
    std::get<Map<Tagged>>(map_).try_emplace(key, Tagged{std::move(state), tag});
  }
}

void Table::Erase(CounterKey key, const Counter& counter) {
  log_bytes_ -= LogBytes(counter.heap_bytes_);
  std::visit([key](auto& map) { map.erase(key); }, map_);
}

void Table::EraseIf(Visitor visitor) {
  std::visit(
      [&](auto& map) {
        Counter counter;
        for (auto next = map.begin(); next != map.end();) {
          const auto entry = next++;
          OverrideTag tag = kNoOverride;
          if constexpr (std::is_same_v<decltype(entry->second), Tagged>) tag = entry->second.tag;
          Unpack(entry->second, counter);
          if (!visitor(entry->first, tag, counter.state())) continue;
          log_bytes_ -= LogBytes(counter.heap_bytes_);
          map.erase(entry);
        }
        if (map.size() * 4 <= map.capacity()) map.rehash(0);
      },
      map_);
}

}  // namespace sluice
