#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_CONNECTION_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_CONNECTION_H_

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/store/redis/client/command.h"
#include "core/store/redis/client/event_loop.h"
#include "core/store/redis/client/socket.h"
#include "core/store/redis/options.h"

struct redisReader;

namespace sluice::redis {

// A pipeline to one node, which connects and logs in whenever it has something to send. It never
// sends a command twice. Not thread-safe.
class Connection {
 public:
  // What the connections to one kind of node share.
  struct Settings {
    const EventLoop& loop;
    const Tls* tls;  // Or null.
    RedisLogin login;
    Micros timeout;
    // May be empty. What it sends goes ahead of all that was waiting.
    std::function<void(Connection&)> on_open;
  };

  // The settings must outlive it.
  Connection(const Settings& settings, RedisAddress address);

  void Send(const Command& command, OnSilence on_silence, OnResponse on_response);

  // Fails all that is unanswered. The next command resolves the host's name afresh, and starts with
  // its next address.
  void Drop(absl::string_view cause);
  // Has the next call of each script bring its text.
  void ForgetScripts() { scripts_sent_.clear(); }

  const RedisAddress& address() const { return address_; }
  bool idle() const { return awaited_.empty() && held_.empty() && turned_away_.empty(); }
  absl::Status Failure(absl::string_view cause) const { return address_.Failure(cause); }

 private:
  struct Pending {
    OnSilence on_silence;
    OnResponse on_response;  // Empty if it has been told of the silence.
    std::optional<Command> unsent;
  };

  void Open();
  void LogIn();
  void Release(const Response& hello);
  void Write(const Command& command, OnSilence on_silence, OnResponse on_response);
  void Read(absl::string_view bytes);
  void NoteProgress();
  void CheckSilence();
  void FailOnSilence();
  void FailTurnedAway();
  // When to stop believing that the node is there at all.
  Micros Patience() const;

  const Settings& settings_;
  const RedisAddress address_;

  std::optional<Socket> socket_;
  size_t address_choice_ = 0;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;  // Once the socket is open.
  absl::flat_hash_set<const Script*> scripts_sent_;
  bool logged_in_ = false;

  std::deque<Pending> held_;  // Until the login has worked, lest they run as another user.
  std::deque<Pending> awaited_;
  std::deque<OnResponse> turned_away_;

  Micros quiet_since_ = 0;
  bool is_silent_ = false;  // From the timeout until the node speaks.
  Micros open_delay_ = 0;
  Timer opener_;
  Timer watchdog_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_CONNECTION_H_
