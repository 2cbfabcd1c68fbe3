#include "core/store/memory/table.h"

#include <algorithm>
#include <bitset>
#include <cassert>
#include <utility>

namespace sluice {

Table::~Table() {
  if (logs_ + boxed_marks_ == 0) return;
  for (uint64_t* slot = words_.data(); slot != end_; slot += stride_) delete BoxOf(slot);
}

void Table::PrefetchBox(uint64_t fingerprint) const {
  __builtin_prefetch(BoxOf(Probe(fingerprint)));
  asm volatile("");
}

void Table::PrefetchLog(uint64_t fingerprint) const {
  if (const Box* box = BoxOf(Probe(fingerprint))) box->state.Prefetch();
  asm volatile("");
}

void Table::Insert(CounterKey key, State& state, const Algorithm& rule) {
  if (size_ + 1 > capacity_ * kMaxLoad) Rebuild(size_ + 1, kGrownLoad);
  uint64_t* slot = Probe(key.fingerprint);
  assert(slot[1] == 0);
  ++size_;
  Pack(slot, key, state, rule);
}

void Table::Erase(uint64_t fingerprint) {
  uint64_t* slot = Probe(fingerprint);
  Clear(slot);
  while ((slot = Next(slot))[1] != 0) MoveTowardsHome(slot);
}

void Table::Reserve(size_t count) {
  if (static_cast<double>(count) > capacity_ * kMaxLoad) Rebuild(count, kFittedLoad);
}

void Table::Sweep(Visitor visit, double least_load) {
  // Starting from an empty slot, each run of full ones is met from its beginning.
  uint64_t* start = words_.data();
  while (start[1] != 0) start += stride_;
  std::bitset<kRuleMask + 1> rules_in_use;
  bool run_has_gap = false;
  Counter counter;
  for (uint64_t* slot = Next(start); slot != start; slot = Next(slot)) {
    if (slot[1] == 0) {
      run_has_gap = false;
      continue;
    }
    Unpack(slot, counter);
    const Visited visited = visit(counter);
    if (visited == Visited::kErase) {
      Clear(slot);
      run_has_gap = true;
      continue;
    }
    if (visited == Visited::kChanged) Update(counter, counter.key(), counter.rule());
    if (IsInline(slot)) rules_in_use[slot[1] >> kRuleShift & kRuleMask] = true;
    if (run_has_gap) MoveTowardsHome(slot);
  }
  for (size_t i = 0; i < rules_.size(); ++i) {
    if (!rules_in_use[i]) rules_[i] = {};
  }
  if (size_ > 0 && size_ + 2 < capacity_ * least_load)
    Rebuild(size_, std::max(kFittedLoad, least_load));
}

void Table::Scan(absl::FunctionRef<bool(const Counter&)> visit) const {
  Counter counter;
  for (uint64_t* slot = words_.data(); slot != end_; slot += stride_) {
    if (slot[1] == 0) continue;
    Unpack(slot, counter);
    if (!visit(counter)) return;
  }
}

void Table::Pack(uint64_t* slot, CounterKey key, State& state, const Algorithm& rule) {
  assert(!state.empty());
  Box* box = BoxOf(slot);
  if (const uint64_t place = FitsInline(state) ? PlaceOf(rule) : kRuleMask + 1;
      place <= kRuleMask) {
    PackInline(slot, key, state.only(), place);
    if (box != nullptr) Recount(*box, 0);
    delete box;
    return;
  }
  if (box == nullptr) box = new Box;
  if (&box->state != &state) box->state = std::move(state);
  if (box->rule == nullptr || box->rule->id() != rule.id()) box->rule = rule.shared_from_this();
  // Logs that grow or go leave holes among the allocator's blocks, of up to half of what is in use.
  const size_t log_bytes = box->state.heap_bytes();
  Recount(*box,
          static_cast<int64_t>(log_bytes == 0 ? sizeof(Box) : (sizeof(Box) + log_bytes) * 3 / 2));
  slot[0] = key.fingerprint;
  slot[1] = reinterpret_cast<uint64_t>(box) | (key.uncertain ? kUncertainBit : 0);
}

uint64_t Table::PlaceOf(const Algorithm& rule) {
  const auto place_of = [this](uint64_t id) -> uint64_t {
    const auto has_id = [id](const Rule& known) { return known.id == id; };
    return std::find_if(rules_.begin(), rules_.end(), has_id) - rules_.begin();
  };
  uint64_t place = place_of(rule.id());
  if (place < rules_.size()) return place;
  place = place_of(Rule{}.id);
  if (place > kRuleMask) return place;
  if (place == rules_.size()) {
    rules_.emplace_back();
    extra_bytes_ += sizeof(Rule);
  }
  rules_[place] = {rule.id(), rule.shared_from_this()};
  return place;
}

void Table::Recount(Box& box, int64_t bytes) {
  if (bytes == box.counted_bytes) return;
  const auto boxes_of = [this](int64_t box_bytes) -> uint32_t& {
    return box_bytes > int64_t{sizeof(Box)} ? logs_ : boxed_marks_;
  };
  if (box.counted_bytes > 0) --boxes_of(box.counted_bytes);
  if (bytes > 0) ++boxes_of(bytes);
  extra_bytes_ += bytes - std::exchange(box.counted_bytes, bytes);
}

void Table::Clear(uint64_t* slot) {
  assert(slot[1] != 0);
  if (Box* box = BoxOf(slot)) {
    Recount(*box, 0);
    delete box;
  }
  slot[1] = 0;
  --size_;
}

inline void Table::Place(uint64_t fingerprint, uint64_t word, uint64_t amount) {
  uint64_t* slot = Home(fingerprint);
  while (slot[1] != 0) slot = Next(slot);
  slot[0] = fingerprint;
  slot[1] = word;
  if (stride_ == 3) slot[2] = amount;
}

inline void Table::MoveTowardsHome(uint64_t* slot) {
  Place(slot[0], std::exchange(slot[1], 0), stride_ == 3 ? slot[2] : 0);
}

void Table::Rebuild(size_t count, double load, uint32_t stride) {
  const uint64_t* const old_end = end_;
  const uint32_t old_stride = std::exchange(stride_, std::max(stride_, stride));
  const auto slots = static_cast<size_t>(static_cast<double>(count) / load) + 2;
  const WordArray old = std::exchange(words_, WordArray(slots * stride_));
  capacity_ = static_cast<uint32_t>(words_.size() / stride_);
  end_ = words_.data() + size_t{capacity_} * stride_;
  for (const uint64_t* slot = old.data(); slot != old_end; slot += old_stride) {
    if (slot[1] != 0) Place(slot[0], slot[1], old_stride == 3 ? slot[2] : 0);
  }
}

void Table::Widen() {
  Rebuild(capacity_ - 2, /*load=*/1, /*stride=*/3);
  Sweep([](const Counter&) { return Visited::kChanged; }, /*least_load=*/0);
}

}  // namespace sluice
