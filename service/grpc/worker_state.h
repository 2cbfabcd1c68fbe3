// What the calls on gRPC's port share, and how they are begun.

#ifndef SLUICE_SERVICE_GRPC_WORKER_STATE_H_
#define SLUICE_SERVICE_GRPC_WORKER_STATE_H_

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/async_stream.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "service/access.h"
#include "service/api/gatherer.h"
#include "service/api/methods.h"
#include "service/grpc/backlog_shedder.h"

namespace sluice {

// The tag of an operation on a queue: what to do once it is over.
using Event = std::function<void(bool ok)>;

// The methods of one service of the table, for the library to route and to list in reflection.
class TableService final : public grpc::Service {
 public:
  explicit TableService(absl::Span<const Method> its_methods);
  using grpc::Service::RequestAsyncBidiStreaming;

  const absl::Span<const Method> methods;
};

// What all the workers of the port share.
struct PortState {
  absl::Status CheckAccess(Privilege privilege, const grpc::ServerContextBase& context) const;

  Handler& handler;
  const Access& access;
  const Reach reach;
  const std::chrono::microseconds max_connection_age;  // 0 for none.
  // Watches need no token, so they must not use up the streams' share.
  std::atomic<int64_t> streams_left;
  std::atomic<int64_t> watches_left;
  const BacklogShedder::HangUp hang_up;
};

class GrpcCall;

// What the calls on one queue share. Any thread may use the atomics; the rest is the queue's.
struct WorkerState {
  // Has each call act on the time, and on what this now says.
  void NotifyCalls();

  grpc::ServerCompletionQueue& queue;
  PortState& port;
  Gatherer gatherer{port.handler};
  std::atomic<int64_t> calls = 0;  // Those that are awaited included.
  std::atomic<int64_t> admitted_calls = 0;
  std::atomic<int64_t> health_changes = 0;
  std::atomic<Instant> answered_at = Instant();
  std::atomic<bool> closing = false;
  absl::flat_hash_set<GrpcCall*> admitted;
  Instant notified_at;
  BacklogShedder shedder{port.hang_up};
};

// These begin to take calls. Each call owns itself, and awaits its successor when it arrives.
void AwaitCalls(WorkerState& worker, TableService& service);
void AwaitUnknownCalls(WorkerState& worker, grpc::AsyncGenericService& service);

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_WORKER_STATE_H_
