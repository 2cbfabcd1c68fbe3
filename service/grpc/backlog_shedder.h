#ifndef SLUICE_SERVICE_GRPC_BACKLOG_SHEDDER_H_
#define SLUICE_SERVICE_GRPC_BACKLOG_SHEDDER_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "service/api/call.h"

namespace sluice {

// Ends the collapse that follows a pause, or too much load, on gRPC's port. Not thread-safe.
//
// The library queues every call that it reads, and takes longer over one that has timed out than
// over one that it answers. So once it is a deadline behind, it falls ever further. The one way to
// make it drop its queue is to hang up. The callers have given up on those calls, and connect again
// at once.
class BacklogShedder {
 public:
  // Is given a peer as gRPC names it, such as "ipv4:127.0.0.1:4711".
  using HangUp = std::function<void(const std::string& peer)>;

  explicit BacklogShedder(HangUp hang_up) : hang_up_(std::move(hang_up)) {}

  void NoteAnsweredCall() { ++answered_; }

  // For a call whose caller gave up while it was in the library's queues.
  void NoteDeadCall(const std::string& peer, Instant now) {
    if (now - last_dead_at_ > kPeriod) StartPeriod(now);
    last_dead_at_ = now;
    ++dead_;
    ++dead_by_peer_[peer];
    if (now - period_start_ < kPeriod) return;
    if (dead_ > answered_) {
      for (const auto& [its_peer, dead] : dead_by_peer_) {
        if (dead >= kLeastDeadCalls) hang_up_(its_peer);
      }
    }
    StartPeriod(now);
  }

 private:
  static constexpr std::chrono::milliseconds kPeriod{100};
  static constexpr int64_t kLeastDeadCalls = 32;

  void StartPeriod(Instant now) {
    period_start_ = now;
    answered_ = dead_ = 0;
    dead_by_peer_.clear();
  }

  const HangUp hang_up_;
  Instant period_start_;
  Instant last_dead_at_;
  int64_t answered_ = 0;
  int64_t dead_ = 0;
  absl::flat_hash_map<std::string, int64_t> dead_by_peer_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_BACKLOG_SHEDDER_H_
