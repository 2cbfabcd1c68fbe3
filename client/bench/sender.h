#ifndef SLUICE_CLIENT_BENCH_SENDER_H_
#define SLUICE_CLIENT_BENCH_SENDER_H_

#include <functional>
#include <memory>

#include "client/bench/client_names.h"
#include "client/bench/run.h"
#include "grpcpp/completion_queue.h"

namespace sluice::bench {

// One connection that makes the plan's kind of call on the generated stub. Not thread-safe.
class Sender {
 public:
  // What each tag in the completion queue points to. It takes the event's `ok`.
  using Event = std::function<void(bool)>;

  // Connects. The arguments must outlive the sender.
  static std::unique_ptr<Sender> Open(Run& run, ClientNames& names, grpc::CompletionQueue& events);

  // Only once it is idle.
  virtual ~Sender() = default;

  virtual bool HasRoom() const = 0;
  // Sends a call, and in time records it in the run.
  virtual void Send(Clock::time_point due) = 0;
  // Says that no more calls will be sent.
  virtual void Close() {}
  // Gives up on the calls under way.
  virtual void Cancel() = 0;
  // Whether no more of its events will come.
  virtual bool idle() const = 0;
};

}  // namespace sluice::bench

#endif  // SLUICE_CLIENT_BENCH_SENDER_H_
