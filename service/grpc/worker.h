#ifndef SLUICE_SERVICE_GRPC_WORKER_H_
#define SLUICE_SERVICE_GRPC_WORKER_H_

#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "service/access.h"
#include "service/grpc/method.h"

namespace sluice {

// Who may call a server, and how many more streams it may hold open.
struct Admission {
  const Access& access;
  Reach reach;
  std::atomic<int64_t> streams_left;
};

// The bearer token in a call's metadata, or empty.
absl::string_view TokenOf(const std::multimap<grpc::string_ref, grpc::string_ref>& metadata);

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

  // Ends every stream, now and from now on, as soon as it has answered what it has read.
  void EndStreams();

 private:
  class Endpoint;
  class Call;
  class UnaryCall;
  class StreamCall;
  // The tag of an operation on the queue: what to do once it is over.
  using Event = std::function<void(bool ok)>;

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  Admission& admission_;
  std::vector<std::unique_ptr<Endpoint>> endpoints_;
  std::atomic<int64_t> calls_ = 0;

  // These belong to the worker's thread.
  absl::flat_hash_set<StreamCall*> streams_;
  bool ending_streams_ = false;

  Event end_streams_;
  grpc::Alarm alarm_;
  std::thread thread_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_WORKER_H_
