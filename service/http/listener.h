#ifndef SLUICE_SERVICE_HTTP_LISTENER_H_
#define SLUICE_SERVICE_HTTP_LISTENER_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "core/base/file.h"
#include "service/certificates.h"
#include "service/http/exchange.h"

namespace sluice {

// A request's line and headers. Its body is bounded by kMaxMessageBytes.
inline constexpr size_t kMaxHeaderBytes = size_t{32} << 10;
// Only so many bodies above this size are held at once.
inline constexpr size_t kLargeBodyBytes = size_t{64} << 10;
inline constexpr int kMaxLargeBodies = 16;

struct ListenerOptions {
  int64_t threads = 1;
  // One more connection displaces the one that has kept the server waiting longest.
  int64_t max_connections = 1024;
  // For a whole request to arrive, and again for its reply to be taken.
  std::chrono::milliseconds request_timeout = std::chrono::seconds(10);
  // Longer than proxies keep their idle connections, so that it is they who close them.
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(3);
  // Whether one of the threads may be stuck in a request. New connections then go to a spare one,
  // so that probes are answered.
  std::function<bool()> is_stalled = [] { return false; };
};

struct ConnectionCounts {
  std::atomic<int64_t> open = 0;
  std::atomic<int64_t> timed_out = 0;  // In the middle of a request or its reply.
  std::atomic<int64_t> displaced = 0;
};

// Is given each whole request, on one of the listener's threads. It must not block.
using Serve = std::function<void(HttpExchange&)>;

// Speaks HTTP/1.1 on one address. beast/ implements it.
class HttpListener {
 public:
  // `socket` is listening. It uses TLS if there is a certificate. `counts` must outlive it.
  static absl::StatusOr<std::unique_ptr<HttpListener>> Start(Descriptor socket,
                                                             const ListenerOptions& options,
                                                             const Certificates& certificates,
                                                             Serve serve, ConnectionCounts& counts);

  // Stops listening, answers the requests that have begun, and closes every connection.
  virtual ~HttpListener() = default;

  // For the connections that are yet to come.
  virtual absl::Status UseCertificates(const Certificates& certificates) = 0;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_LISTENER_H_
