#ifndef SLUICE_SERVICE_GRPC_ACCEPTOR_H_
#define SLUICE_SERVICE_GRPC_ACCEPTOR_H_

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <string>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "core/base/file.h"
#include "core/base/mutex.h"

namespace sluice {

// Accepts connections for gRPC, up to a bound. gRPC 1.51's own listener has none, and stops for
// good the first time that the process is out of file descriptors.
class Acceptor {
 public:
  // `serve` is given each connection, on the acceptor's thread, and must close it in the end.
  Acceptor(Descriptor listener, size_t max_connections, std::function<void(int)> serve);
  ~Acceptor() { Stop(); }

  // Stops listening. Accepted connections go on.
  void Stop();
  // These end connections, after what has been written to them.
  void HangUpOnAll();
  void HangUpOn(absl::string_view grpc_peer);

 private:
  // gRPC does not say when it closes a connection, but its descriptor then stops naming this inode.
  struct Connection {
    ino_t inode;
    std::string peer;
  };

  void Run();
  // Returns false if there is no room for it.
  bool Add(int fd, std::string peer) ABSL_LOCKS_EXCLUDED(mutex_);

  const Descriptor listener_;
  const size_t max_connections_;
  const std::function<void(int)> serve_;
  Mutex mutex_;
  absl::flat_hash_map<int, Connection> connections_ ABSL_GUARDED_BY(mutex_);
  std::thread thread_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_ACCEPTOR_H_
