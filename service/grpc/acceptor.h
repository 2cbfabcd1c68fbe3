#ifndef SLUICE_SERVICE_GRPC_ACCEPTOR_H_
#define SLUICE_SERVICE_GRPC_ACCEPTOR_H_

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "core/base/file.h"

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
  // Ends them, after what has been written to them. It must have stopped.
  void HangUpOnAll();

 private:
  void Run();
  bool HasRoom();

  const Descriptor listener_;
  const size_t max_connections_;
  const std::function<void(int)> serve_;
  // gRPC does not say when it closes a connection, but its descriptor then stops naming this inode.
  absl::flat_hash_map<int, ino_t> connections_;
  std::thread thread_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_ACCEPTOR_H_
