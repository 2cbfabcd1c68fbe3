#ifndef SLUICE_CORE_BRIEF_LOCK_H_
#define SLUICE_CORE_BRIEF_LOCK_H_

#include <atomic>

namespace sluice {

// A four-byte mutex for sections that last microseconds: it spins before it sleeps. A decision
// takes several of these, and absl::Mutex and std::mutex each cost more than the decision's work.
class BriefLock {
 public:
  void lock() {
    if (!try_lock()) [[unlikely]] {
      LockSlowly();
    }
  }

  bool try_lock() {
    int expected = kFree;
    return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
  }

  void unlock() {
    if (state_.exchange(kFree) == kAwaited) [[unlikely]] {
      state_.notify_one();
    }
  }

 private:
  enum : int { kFree, kHeld, kAwaited };
  static constexpr int kSpins = 8192;

  [[gnu::noinline]] void LockSlowly() {
    for (int i = 0; i < kSpins; ++i) {
      if (state_.load(std::memory_order_relaxed) == kFree && try_lock()) return;
    }
    while (state_.exchange(kAwaited) != kFree) state_.wait(kAwaited);
  }

  std::atomic<int> state_ = kFree;
};

}  // namespace sluice

#endif  // SLUICE_CORE_BRIEF_LOCK_H_
