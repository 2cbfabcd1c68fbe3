#ifndef SLUICE_SERVICE_HTTP_BEAST_LOOP_H_
#define SLUICE_SERVICE_HTTP_BEAST_LOOP_H_

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/base/mutex.h"
#include "service/http/beast/asio.h"
#include "service/http/listener.h"

namespace sluice::beast {

class Connection;

// What all the loops of a listener share.
struct ListenerState {
  const ListenerOptions options;
  const Router& router;
  Handler& handler;
  ConnectionCounts& counts;
};

// A thread and the connections that it serves. It works in turns: it reads from every connection
// that is ready, decides their calls together, and writes. It keeps the connections' number within
// `capacity`, and closes those that overstay with one periodic sweep, so that a request sets no
// timer.
class Loop final : public HttpThread {
 public:
  Loop(ListenerState& listener, size_t capacity);
  // Waits until the loop has drained.
  ~Loop();

  // These are thread-safe.
  asio::io_context& context() { return context_; }
  // Takes a socket made on context().
  void Adopt(Socket socket, TlsContext tls);
  // Those that are yet to count against its cap. Thread-safe.
  size_t being_adopted() const { return being_adopted_; }
  // Ends the loop once its connections have finished their requests.
  void Drain();
  void Deliver(HttpExchange& exchange) override ABSL_LOCKS_EXCLUDED(lock_);

  // These are for its connections.
  ListenerState& listener() const { return listener_; }
  Gatherer& gatherer() override { return gatherer_; }
  const std::string& date() const override { return date_; }
  bool draining() const { return draining_; }
  Instant turn_decided_at() const { return turn_decided_at_; }
  // Has the gathered calls decided once all that is ready has been read, and the connection told.
  void ScheduleTurn(std::shared_ptr<Connection> connection = nullptr);
  void SweepSoonIfShort();
  void Replace(Connection& old, const std::shared_ptr<Connection>& successor);
  void Forget(Connection& connection);

 private:
  void Add(const std::shared_ptr<Connection>& connection);
  bool MakeRoom();
  void TakeTurn();
  void RespondToDelivered() ABSL_LOCKS_EXCLUDED(lock_);
  void Sweep();

  ListenerState& listener_;
  const size_t capacity_;
  Gatherer gatherer_{listener_.handler};
  asio::io_context context_{1};
  Timer timer_{context_};
  absl::flat_hash_set<std::shared_ptr<Connection>> connections_;
  std::string date_;
  bool draining_ = false;
  bool sweeps_often_ = false;

  bool has_turn_ = false;
  Instant turn_decided_at_;
  std::vector<std::shared_ptr<Connection>> waiting_;  // For the next turn.
  std::vector<std::shared_ptr<Connection>> taking_turn_;

  Mutex lock_;
  std::vector<HttpExchange*> delivered_ ABSL_GUARDED_BY(lock_);  // By other threads.

  std::atomic<size_t> being_adopted_ = 0;
  std::thread thread_;
};

}  // namespace sluice::beast

#endif  // SLUICE_SERVICE_HTTP_BEAST_LOOP_H_
