// Locks that clang's thread-safety analysis can follow. absl::Mutex would do for the first, but the
// thread sanitizer cannot see into a packaged Abseil. docs/architecture.md has the lock order.

#ifndef SLUICE_CORE_BASE_MUTEX_H_
#define SLUICE_CORE_BASE_MUTEX_H_

#include <atomic>
#include <cassert>
#include <chrono>
#include <mutex>
#include <thread>

#include "absl/base/thread_annotations.h"

namespace sluice {

class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

// A one-byte mutex for sections that last microseconds. Unlocking is a plain store, since waiters
// spin and then nap rather than ask to be woken. A decision takes several of these, and with Mutex
// that would cost more than deciding.
class ABSL_LOCKABLE BriefLock {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (try_lock()) [[likely]] {
      return;
    }
    while (!TryLockForAMoment()) {
    }
  }
  bool try_lock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    return !held_.exchange(true, std::memory_order_acquire);
  }
  void unlock() ABSL_UNLOCK_FUNCTION() { held_.store(false, std::memory_order_release); }

  // One round of waiting, for a caller that may give up.
  [[gnu::noinline]] bool TryLockForAMoment()
      ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    for (int i = 0; i < kSpins; ++i) {
      if (!held_.load(std::memory_order_relaxed) && try_lock()) return true;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    return false;
  }

  // For a lock that is chosen at run time, which the analysis cannot follow.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {
    assert(held_.load(std::memory_order_relaxed));
  }

 private:
  // About ten microseconds. A holder that takes longer has probably lost its core.
  static constexpr int kSpins = 1 << 15;

  std::atomic<bool> held_ = false;
};

template <typename Lockable>
class ABSL_SCOPED_LOCKABLE ScopedLock {
 public:
  explicit ScopedLock(Lockable& lock) ABSL_EXCLUSIVE_LOCK_FUNCTION(lock) : lock_(lock) {
    lock_.lock();
  }
  ScopedLock(const ScopedLock&) = delete;
  ScopedLock& operator=(const ScopedLock&) = delete;
  ~ScopedLock() ABSL_UNLOCK_FUNCTION() { lock_.unlock(); }

 private:
  Lockable& lock_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_MUTEX_H_
