#ifndef SLUICE_CLIENT_LIBRARY_ALLOW_STREAM_H_
#define SLUICE_CLIENT_LIBRARY_ALLOW_STREAM_H_

#include <atomic>
#include <chrono>
#include <memory>

#include "client/library/call_queue.h"
#include "client/library/connection.h"
#include "grpcpp/alarm.h"
#include "grpcpp/completion_queue.h"
#include "sluice/v1/rate_limiter.pb.h"

namespace sluice::client {

// Carries a queue's calls over StreamAllow, opening the RPC again whenever it has ended. It has no
// thread: it moves only while one thread at a time calls Step or CatchUp.
//
// Each RPC starts with an empty message, the greeting, and calls follow only once that is answered.
// So an RPC that is turned away, or that meets a stopping server, leaves no charge in doubt.
class AllowStream {
 public:
  AllowStream(Connection& connection, CallQueue& calls);
  ~AllowStream();

  // Sends what it can, and waits for one thing to happen: a reply, a deadline or Interrupt.
  void Step();
  // Handles what has happened since the last step, such as the server leaving, without waiting.
  void CatchUp();
  // Asks for the next reply, or the RPC's end. That sends a flow-control packet, so Step puts it
  // off until after its next write, where no caller waits for it.
  void Listen();
  // Makes the current or the next Step return. One other thread at a time may call it.
  void Interrupt();

  // Whether nothing is expected from the server.
  bool quiet() const;

 private:
  struct Rpc;

  void Send(Instant now);
  void Open(Instant now);
  void Write(Instant now);
  void AbandonIfSilent(Instant now);
  // Handles one event, if there is one within `patience`.
  bool Poll(std::chrono::nanoseconds patience);
  void OnRead(bool ok);
  void OnFinished();

  Connection& connection_;
  CallQueue& calls_;
  grpc::CompletionQueue events_;
  grpc::Alarm interruption_;
  std::atomic<bool> interrupted_ = false;
  std::unique_ptr<Rpc> rpc_;
  v1::StreamAllowRequest message_;
  // Until then, calls wait for the successor of a server that drained, rather than fail.
  Instant successor_due_;
  Instant next_open_;
};

}  // namespace sluice::client

#endif  // SLUICE_CLIENT_LIBRARY_ALLOW_STREAM_H_
