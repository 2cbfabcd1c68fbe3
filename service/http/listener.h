#ifndef SLUICE_SERVICE_HTTP_LISTENER_H_
#define SLUICE_SERVICE_HTTP_LISTENER_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "core/base/file.h"
#include "service/certificates.h"
#include "service/handler.h"
#include "service/http/router.h"

namespace sluice {

struct ListenerOptions {
  int64_t threads = 1;
  // One more connection displaces the one that has kept the server waiting longest.
  int64_t max_connections = 10'000;
  std::chrono::milliseconds request_timeout = kRequestTimeout;
  // Longer than proxies keep their idle connections, so that it is they who close them.
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(3);
  std::chrono::microseconds max_connection_age{0};  // 0 for none.
  // Whether one of the threads may be stuck in a request. New connections then go to a spare one,
  // so that probes are answered.
  std::function<bool()> is_stalled = [] { return false; };
};

struct ConnectionCounts {
  std::atomic<int64_t> open = 0;
  std::atomic<int64_t> timed_out = 0;  // In the middle of a request or its reply.
  std::atomic<int64_t> displaced = 0;
};

// Speaks HTTP/1.1 and HTTP/2 on one address. beast/ implements it.
class HttpListener {
 public:
  // `socket` is listening. It uses TLS if there is a certificate. The last three must outlive it.
  static absl::StatusOr<std::unique_ptr<HttpListener>> Start(Descriptor socket,
                                                             const ListenerOptions& options,
                                                             const Certificates& certificates,
                                                             const Router& router, Handler& handler,
                                                             ConnectionCounts& counts);

  // Drains, and waits for that to end.
  virtual ~HttpListener() = default;

  // Stops listening, and begins to close each connection once its requests are answered.
  virtual void Drain() = 0;

  // For the connections that are yet to come.
  virtual absl::Status UseCertificates(const Certificates& certificates) = 0;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_LISTENER_H_
