#ifndef SLUICE_SERVICE_HTTP_BEAST_LOOP_H_
#define SLUICE_SERVICE_HTTP_BEAST_LOOP_H_

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "absl/container/flat_hash_set.h"
#include "service/http/beast/asio.h"
#include "service/http/listener.h"

namespace sluice::beast {

class Connection;

// What all the loops of a listener share.
struct Site {
  const ListenerOptions options;
  const Serve serve;
  ConnectionCounts& counts;
  std::atomic<int> large_bodies = 0;
};

// A thread and the connections that it serves. It keeps their number within `capacity`, and closes
// those that overstay with one periodic sweep, so that a request sets no timer.
class Loop {
 public:
  Loop(Site& site, size_t capacity);
  // Waits until the loop has drained.
  ~Loop();

  // These are thread-safe.
  asio::io_context& context() { return context_; }
  // Takes a socket made on context().
  void Adopt(Socket socket, TlsContext tls);
  // Ends the loop once its connections have finished their requests.
  void Drain();

  // These are for its connections.
  Site& site() const { return site_; }
  bool draining() const { return draining_; }
  // The time as a Date header gives it.
  const std::string& date() const { return date_; }
  void Forget(const std::shared_ptr<Connection>& connection);

 private:
  bool MakeRoom();
  void Sweep();

  Site& site_;
  const size_t capacity_;
  asio::io_context context_{1};
  Timer timer_{context_};
  absl::flat_hash_set<std::shared_ptr<Connection>> connections_;
  std::string date_;
  bool draining_ = false;
  std::thread thread_;
};

}  // namespace sluice::beast

#endif  // SLUICE_SERVICE_HTTP_BEAST_LOOP_H_
