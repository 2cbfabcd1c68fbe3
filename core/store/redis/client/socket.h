#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_SOCKET_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_SOCKET_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "absl/strings/string_view.h"
#include "core/store/redis/client/event_loop.h"
#include "core/store/redis/client/tls.h"
#include "core/store/redis/options.h"

namespace sluice::redis {

// A stream of bytes to one host, plain or under TLS. It asks the system's resolver, however long
// that takes, and tries every address in turn. Not thread-safe.
class Socket {
 public:
  // Any of them may destroy the socket, and then no other follows.
  struct Events {
    std::function<void()> on_progress;  // In connecting.
    std::function<void()> on_open;
    std::function<void(absl::string_view bytes)> on_data;
    std::function<void(absl::string_view cause)> on_failure;
  };
  struct Target {
    RedisAddress address;
    const Tls* tls = nullptr;
    size_t first_choice = 0;  // Among the host's addresses, counting round and round.
    Micros patience = 0;      // For each of them.
  };

  Socket(const EventLoop& loop, Target target, Events events);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  // Once it is open. What is written in one turn of the loop leaves together.
  void Write(absl::string_view bytes);
  // The `first_choice` that leads to the address that it has now.
  size_t choice() const;

 private:
  class Stream;

  const std::shared_ptr<Stream> stream_;
};

// The cause of a failure by silence.
std::string NoAnswerIn(Micros span);

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_SOCKET_H_
