#ifndef SLUICE_SERVICE_CALL_BUDGET_H_
#define SLUICE_SERVICE_CALL_BUDGET_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"

namespace sluice {

// The memory of all the calls under way, on every listener. Thread-safe.
//
// Large calls may take only half of it, so small ones are served while those wait. And the fuller
// it is, the sooner a call is dropped that waits for its caller, to send or to read. A caller that
// behaves keeps nothing waiting, so it is the others who lose their calls.
class CallBudget {
 public:
  using Duration = std::chrono::steady_clock::duration;

  static constexpr int64_t kDefaultBytes = int64_t{128} << 20;
  static constexpr int64_t kSmallCallBytes = 48 << 10;
  // The patience when it is nearly full, and so how often the listeners then look.
  static constexpr std::chrono::milliseconds kLeastPatience{20};

  explicit CallBudget(int64_t max_bytes) : max_bytes_(max_bytes) {}

  int64_t max_bytes() const { return max_bytes_; }
  int64_t used_bytes() const { return used_bytes_.load(std::memory_order_relaxed); }
  bool has_plenty() const { return used_bytes() <= max_bytes_ / 4; }
  bool is_nearly_full() const { return used_bytes() > max_bytes_ / 4 * 3; }

  // How long a call may wait for its caller, which is `usual` while there is plenty of room.
  Duration Patience(Duration usual) const {
    if (has_plenty()) return usual;
    return std::min<Duration>(usual, is_nearly_full() ? kLeastPatience : std::chrono::seconds(2));
  }

 private:
  friend class Reservation;

  const int64_t max_bytes_;
  alignas(64) std::atomic<int64_t> used_bytes_ = 0;
};

// One call's part of the budget. Not thread-safe.
class Reservation {
 public:
  explicit Reservation(CallBudget& budget) : budget_(budget) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { Resize(0); }

  size_t bytes() const { return bytes_; }

  bool TryGrow(size_t more) {
    const int64_t most = budget_.max_bytes_;
    const auto wanted = static_cast<int64_t>(bytes_ + more);
    const int64_t total = budget_.used_bytes() - Counted(bytes_) + Counted(bytes_ + more);
    if (total > (wanted <= CallBudget::kSmallCallBytes ? most : most / 2)) return false;
    Resize(bytes_ + more);
    return true;
  }

  // For memory that is already taken, such as a reply's.
  void Resize(size_t bytes) {
    if (bytes == bytes_) return;
    budget_.used_bytes_.fetch_add(Counted(bytes) - Counted(bytes_), std::memory_order_relaxed);
    bytes_ = bytes;
  }

 private:
  // A call counts as a quarter of the budget at most, so that the largest fits an idle server and
  // leaves room for others.
  int64_t Counted(size_t bytes) const {
    return std::min(static_cast<int64_t>(bytes), budget_.max_bytes_ / 4);
  }

  CallBudget& budget_;
  size_t bytes_ = 0;
};

inline absl::Status NoRoomForCallError() {
  return absl::ResourceExhaustedError(
      "the calls under way have taken the server's --max-call-memory: try again, or send less");
}

}  // namespace sluice

#endif  // SLUICE_SERVICE_CALL_BUDGET_H_
