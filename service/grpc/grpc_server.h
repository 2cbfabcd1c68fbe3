#ifndef SLUICE_SERVICE_GRPC_GRPC_SERVER_H_
#define SLUICE_SERVICE_GRPC_GRPC_SERVER_H_

#include <grpcpp/server.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "service/access.h"
#include "service/api/methods.h"
#include "service/grpc/acceptor.h"
#include "service/grpc/worker.h"
#include "service/socket.h"

namespace sluice {

struct GrpcOptions {
  int64_t threads = 1;
  int64_t max_connections = 1;
  std::chrono::microseconds max_connection_age{0};  // 0 for none.
};

// Serves the methods on the gRPC library, with its reflection service beside them.
class GrpcServer {
 public:
  // The last three must outlive the server.
  GrpcServer(ListeningSocket socket, const GrpcOptions& options, const std::vector<Method>& methods,
             Handler& handler, const Access& access);
  // Stops accepting, answers the calls that it has, and ends its streams and connections.
  ~GrpcServer();

  const std::string& address() const { return address_; }
  // As Worker::Notify. It should be called several times a second.
  void Notify(bool health_changed);

 private:
  const std::string address_;
  PortState port_;
  std::vector<std::unique_ptr<TableService>> services_;
  grpc::AsyncGenericService unknown_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_GRPC_SERVER_H_
