#include "core/algorithms/state.h"

namespace sluice {

State& State::operator=(const State& other) {
  if (this == &other) return *this;
  *this = State();
  for (size_t i = 0; i < other.size(); ++i) Append(other[i]);
  return *this;
}

void State::AppendToRing(Mark mark) {
  if (size_ > mask_) Grow();
  const int64_t before = empty() ? single_.amount : Slot(size_ - 1).amount;
  Slot(size_++) = {mark.time, WrappingSum(before, mark.amount, /*subtract=*/false)};
}

void State::DropOldest(size_t count) {
  assert(count <= size());
  if (count == 0) return;
  if (ring_) single_.amount = Slot(count - 1).amount;
  head_ = static_cast<uint32_t>((head_ + count) & mask_);
  size_ -= static_cast<uint32_t>(count);
}

void State::Grow() {
  const uint32_t room = 2 * (mask_ + 1);
  auto ring = std::make_unique<Mark[]>(room);
  for (size_t i = 0; i < size(); ++i) ring[i] = {time(i), SumThrough(i)};
  ring_ = std::move(ring);
  single_ = {};
  head_ = 0;
  mask_ = room - 1;
}

}  // namespace sluice
