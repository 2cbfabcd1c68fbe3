#ifndef SLUICE_CORE_STORE_REDIS_TLS_H_
#define SLUICE_CORE_STORE_REDIS_TLS_H_

#include <string>

#include "absl/status/statusor.h"
#include "core/store/redis/event_loop.h"
#include "core/store/redis/options.h"

struct bufferevent;
struct ssl_ctx_st;

namespace sluice::redis {

// Makes sockets that speak TLS only to a server whose certificate is trusted and names it.
class Tls {
 public:
  static absl::StatusOr<Tls> Load(const RedisOptions& options);

  // Not yet connected. A cluster gives its nodes' addresses while their certificates often hold
  // only its name, so a node known by address must show the name in the URL, if that has one.
  bufferevent* NewSocket(const EventLoop& loop, const std::string& host, int socket_options) const;

  // Why such a socket failed, or empty if TLS was not the cause.
  static std::string Fault(bufferevent* socket);

 private:
  explicit Tls(std::string url_host);

  Owned<ssl_ctx_st> context_;
  std::string url_host_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_TLS_H_
