#ifndef SLUICE_SERVICE_HTTP_STREAM_LIMIT_H_
#define SLUICE_SERVICE_HTTP_STREAM_LIMIT_H_

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include "service/api/call.h"

namespace sluice {

// How many calls one HTTP/2 connection may have under way. Not thread-safe.
//
// Reading a call costs about half of what answering it does. So a server that is offered twice what
// it can decide would spend all its time on calls that have already timed out, unless those are
// never sent. The limit halves while most of a peer's calls are reset before their answers reach
// it, and doubles again when that has stopped.
class StreamLimit {
 public:
  static constexpr uint32_t kMost = 256;
  static constexpr uint32_t kLeast = 8;

  uint32_t value() const { return value_; }

  void NoteCall() { ++calls_; }
  void NoteReset() { ++resets_; }
  // What was sent under another limit says nothing of this one.
  void Restart() { calls_ = resets_ = 0; }

  // Returns whether the value has changed.
  bool Update(Instant now) {
    if (calls_ < value_ && now < raise_at_) return false;
    const bool is_overloaded = resets_ >= kLeast && 2 * resets_ > calls_;
    Restart();
    if (!is_overloaded && now < raise_at_) return false;
    raise_at_ = now + kCalmTime;
    const uint32_t next = std::clamp(is_overloaded ? value_ / 2 : value_ * 2, kLeast, kMost);
    return std::exchange(value_, next) != next;
  }

 private:
  static constexpr std::chrono::milliseconds kCalmTime{500};

  uint32_t value_ = kMost;
  uint64_t calls_ = 0;
  uint64_t resets_ = 0;
  Instant raise_at_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_STREAM_LIMIT_H_
