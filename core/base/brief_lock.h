#ifndef SLUICE_CORE_BASE_BRIEF_LOCK_H_
#define SLUICE_CORE_BASE_BRIEF_LOCK_H_

#include <atomic>
#include <chrono>
#include <thread>

namespace sluice {

// A one-byte mutex for sections that last microseconds. Unlocking is a plain store, since waiters
// spin and then nap rather than ask to be woken. A decision takes three of these, and with
// std::mutex or absl::Mutex that would cost more than deciding.
class BriefLock {
 public:
  void lock() {
    if (!try_lock()) [[unlikely]] {
      LockSlowly();
    }
  }
  bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  // About ten microseconds. A holder that takes longer has probably lost its core.
  static constexpr int kSpins = 1 << 15;

  [[gnu::noinline]] void LockSlowly() {
    while (true) {
      for (int i = 0; i < kSpins; ++i) {
        if (!held_.load(std::memory_order_relaxed) && try_lock()) return;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  std::atomic<bool> held_ = false;
};

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_BRIEF_LOCK_H_
