#ifndef SLUICE_SERVICE_GRPC_WORKER_H_
#define SLUICE_SERVICE_GRPC_WORKER_H_

#include <grpcpp/completion_queue.h>

#include <memory>
#include <thread>
#include <vector>

#include "service/grpc/call.h"
#include "service/grpc/method.h"

namespace sluice {

// One thread that serves every method from a completion queue of its own. The callback API would
// be shorter, but in gRPC 1.51 its threads sleep 100 ms after each idle second, and a call that
// comes then waits.
class Worker {
 public:
  // Starts serving. The server must have started, and the arguments must outlive the worker.
  Worker(std::unique_ptr<grpc::ServerCompletionQueue> queue, const std::vector<Service>& services,
         Admission& admission);
  // Waits for the calls under way. The server must have been shut down.
  ~Worker();

  // Has each watch answered again.
  void AnnounceHealth();
  // Ends every stream, now and from now on, as soon as it has answered what it has read.
  void EndStreams();

 private:
  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  Desk desk_;
  std::vector<std::unique_ptr<Endpoint>> endpoints_;
  std::thread thread_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_WORKER_H_
