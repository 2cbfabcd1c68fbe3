#ifndef SLUICE_SERVICE_GRPC_GRPC_SERVER_H_
#define SLUICE_SERVICE_GRPC_GRPC_SERVER_H_

#include <grpcpp/server.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "service/access.h"
#include "service/certificates.h"
#include "service/grpc/acceptor.h"
#include "service/grpc/method.h"
#include "service/grpc/worker.h"
#include "service/socket.h"

namespace sluice {

struct GrpcOptions {
  int64_t threads = 1;
  int64_t max_connections = 1;
  const Access* access = nullptr;
  const Certificates* certificates = nullptr;
};

// Serves gRPC services on a socket, with the standard health and reflection services beside them.
class GrpcServer {
 public:
  // What `options` points at must outlive the server.
  GrpcServer(ListeningSocket socket, std::vector<Service> services, const GrpcOptions& options);
  // Stops accepting, answers the calls that it has, and ends its streams.
  ~GrpcServer();

  const std::string& address() const { return address_; }
  // What health checks say. Thread-safe.
  void SetServing(bool serving);

 private:
  const std::string address_;
  std::atomic<bool> serving_ = false;
  std::vector<Service> services_;
  Admission admission_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_GRPC_SERVER_H_
