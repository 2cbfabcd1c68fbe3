#ifndef SLUICE_CORE_STORE_REDIS_CONNECTION_H_
#define SLUICE_CORE_STORE_REDIS_CONNECTION_H_

#include <deque>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/store/redis/event_loop.h"
#include "core/store/redis/options.h"
#include "core/store/redis/reply.h"
#include "core/store/redis/tls.h"

struct bufferevent;
struct redisReader;

namespace sluice::redis {

// Gets Redis's answer, which may be an error reply and lasts only for the call, or else why none
// will come. The command may then have run or not.
using OnReply = std::function<void(const absl::StatusOr<Reply>&)>;

// A pipeline to one node, which connects and logs in whenever it has something to send. It never
// sends a command twice. Not thread-safe.
class Connection {
 public:
  // `tls` may be null. It, the loop and the options must outlive the connection. What `on_open`
  // sends goes ahead of all that was waiting.
  Connection(const EventLoop& loop, const RedisOptions& options, const Tls* tls,
             RedisAddress address, std::function<void(Connection&)> on_open);

  // `on_reply` is called once, later, unless the connection is destroyed first.
  void Send(absl::string_view command, OnReply on_reply);

  // Fails all that is unanswered. The next command resolves the host's name afresh.
  void Drop(absl::string_view cause);

  const RedisAddress& address() const { return address_; }
  bool idle() const { return awaited_.empty() && held_replies_.empty(); }
  absl::Status Failure(absl::string_view cause) const { return address_.Failure(cause); }

 private:
  void Open();
  void LogIn();
  void Release();
  void Write(absl::string_view command, OnReply on_reply);
  void Read();
  void OnEvent(short what);
  std::string Fault(short what) const;
  Micros Patience() const;

  const EventLoop& loop_;
  const RedisOptions& options_;
  const Tls* const tls_;
  const RedisAddress address_;
  const std::function<void(Connection&)> on_open_;

  Owned<bufferevent> socket_;
  Owned<redisReader> reader_;
  std::deque<OnReply> awaited_;
  // Commands wait here until the login has worked, lest they run as another user.
  bool logged_in_ = false;
  std::string held_;
  std::deque<OnReply> held_replies_;

  Micros open_delay_ = 0;
  Timer opener_;
  Timer silence_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CONNECTION_H_
