#ifndef SLUICE_CORE_ALGORITHMS_STATE_H_
#define SLUICE_CORE_ALGORITHMS_STATE_H_

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/units.h"

namespace sluice {

// A time and a number. Each algorithm says what they mean to it.
struct Mark {
  Micros time = 0;
  int64_t amount = 0;

  bool operator==(const Mark&) const = default;
};

// What one counter remembers: no mark for a new client, one mark for most algorithms, and a log
// of marks, oldest first, for the sliding window. Stores keep marks without knowing their meaning.
// One mark needs no allocation. Not thread-safe.
class State {
 public:
  State() = default;
  explicit State(Mark only) : single_(only), size_(1) {}
  State(const State& other) { *this = other; }
  State(State&& other) noexcept { *this = std::move(other); }
  State& operator=(const State& other);
  State& operator=(State&& other) noexcept {
    single_ = other.single_;
    ring_ = std::move(other.ring_);
    head_ = std::exchange(other.head_, 0);
    size_ = std::exchange(other.size_, 0);
    mask_ = std::exchange(other.mask_, 0);
    return *this;
  }
  ~State() = default;

  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }
  void Clear() { size_ = 0; }

  // The one mark of a state that is not a log.
  const Mark& only() const {
    assert(size_ == 1 && !ring_);
    return single_;
  }
  void Set(Mark only) {
    assert(!ring_);
    single_ = only;
    size_ = 1;
  }

  // The marks of a log, or the one mark of any other state.
  Mark operator[](size_t i) const { return {time(i), SumThrough(i) - SumBefore(i)}; }
  Micros time(size_t i) const { return ring_ ? Slot(i).time : single_.time; }
  Mark newest() const { return (*this)[size_ - 1]; }

  // Sums of the amounts of the oldest marks, in constant time.
  int64_t SumThrough(size_t i) const {
    return ring_ ? WrappingSum(Slot(i).amount, single_.amount, /*subtract=*/true) : single_.amount;
  }
  int64_t SumBefore(size_t i) const { return i == 0 ? 0 : SumThrough(i - 1); }
  int64_t Sum() const { return SumBefore(size_); }

  void Append(Mark mark) { !ring_&& empty() ? Set(mark) : AppendToRing(mark); }
  void AddToNewest(int64_t amount) {
    int64_t& total = ring_ ? Slot(size_ - 1).amount : single_.amount;
    total = WrappingSum(total, amount, /*subtract=*/false);
  }
  void DropNewest() {
    assert(!empty());
    --size_;
  }
  void DropOldest(size_t count);

  // Starts to fetch both ends of a log.
  [[gnu::always_inline]] void Prefetch() const {
    if (!ring_) return;
    __builtin_prefetch(&Slot(0));
    __builtin_prefetch(&Slot(size_ - 1));
  }

  size_t heap_bytes() const { return ring_ ? (size_t{mask_} + 1) * sizeof(Mark) : 0; }

 private:
  // Running totals may wrap around; only their differences are read.
  static int64_t WrappingSum(int64_t a, int64_t b, bool subtract) {
    const auto term = static_cast<uint64_t>(b);
    return static_cast<int64_t>(static_cast<uint64_t>(a) + (subtract ? -term : term));
  }
  Mark& Slot(size_t i) const { return ring_[(head_ + i) & mask_]; }
  void AppendToRing(Mark mark);
  void Grow();

  // Without a ring, the only mark. With one, `amount` is the running total before the oldest mark.
  Mark single_;
  // A ring of mask_ + 1 marks, each holding the running total up to and including itself.
  std::unique_ptr<Mark[]> ring_;
  uint32_t head_ = 0;
  uint32_t size_ = 0;
  uint32_t mask_ = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_ALGORITHMS_STATE_H_
