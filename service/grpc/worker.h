#ifndef SLUICE_SERVICE_GRPC_WORKER_H_
#define SLUICE_SERVICE_GRPC_WORKER_H_

#include <grpcpp/completion_queue.h>

#include <memory>
#include <thread>
#include <vector>

#include "service/grpc/worker_state.h"

namespace sluice {

// One thread that serves every method from a completion queue of its own. The callback API would
// be shorter, but in gRPC 1.51 its threads sleep 100 ms after each idle second, and a call that
// comes then waits. Its methods are thread-safe.
class Worker {
 public:
  // Starts serving. The server must have started, and the arguments must outlive the worker.
  Worker(std::unique_ptr<grpc::ServerCompletionQueue> queue,
         const std::vector<std::unique_ptr<TableService>>& services,
         grpc::AsyncGenericService& unknown, PortState& port);
  // Waits for the calls under way. The server must have been shut down.
  ~Worker();

  // Ends the calls that have waited or lasted too long, and answers each watch if health has
  // changed.
  void Notify(bool health_changed);
  // Refuses new calls, and ends every stream as soon as it has answered what it has read.
  void Close();
  bool is_idle() const { return state_.admitted_calls == 0; }
  Instant answered_at() const { return state_.answered_at; }

 private:
  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  WorkerState state_;
  std::thread thread_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_WORKER_H_
