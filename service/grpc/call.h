#ifndef SLUICE_SERVICE_GRPC_CALL_H_
#define SLUICE_SERVICE_GRPC_CALL_H_

// The three kinds of call, as state machines on a completion queue.

#include <grpcpp/completion_queue.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/base/mutex.h"
#include "service/access.h"
#include "service/grpc/method.h"

namespace sluice {

// The tag of an operation on a queue: what to do once it is over.
using Event = std::function<void(bool ok)>;

// Who may call a server, and how many more lasting calls it may hold open. Watches need no
// token, so they must not use up the streams' share.
struct Admission {
  const Access& access;
  Reach reach;
  std::atomic<int64_t> streams_left;
  std::atomic<int64_t> watches_left;
};

// The bearer token in a call's metadata, or empty.
absl::string_view TokenOf(const std::multimap<grpc::string_ref, grpc::string_ref>& metadata);

// A call that stays open, and so has to be told of news.
class LastingCall {
 public:
  // Acts on what its Desk now says.
  virtual void Nudge() = 0;

 protected:
  ~LastingCall() = default;
};

// What the calls on one queue share. Any thread may use the atomics; the rest is the queue's.
struct Desk {
  grpc::ServerCompletionQueue& queue;
  Admission& admission;
  std::atomic<int64_t> calls = 0;  // Those that are awaited included.
  std::atomic<int64_t> health_changes = 0;
  std::atomic<bool> closing = false;
  absl::flat_hash_set<LastingCall*> lasting;
};

// One method at one desk. Thread-safe, as a store may reply on a thread of its own.
class Endpoint {
 public:
  // Begins to take calls. Each call owns itself, and awaits its successor when it arrives.
  Endpoint(Desk& its_desk, const Method& its_method);

  std::unique_ptr<Exchange> Borrow();
  void Return(std::unique_ptr<Exchange> exchange);

  Desk& desk;
  const Method& method;

 private:
  BriefLock lock_;
  std::vector<std::unique_ptr<Exchange>> spares_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_CALL_H_
