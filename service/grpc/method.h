#ifndef SLUICE_SERVICE_GRPC_METHOD_H_
#define SLUICE_SERVICE_GRPC_METHOD_H_

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "service/access.h"
#include "service/grpc/exchange.h"
#include "service/handler.h"

namespace sluice {

using UnaryWriter = grpc::ServerAsyncResponseWriter<grpc::ByteBuffer>;
using WatchWriter = grpc::ServerAsyncWriter<grpc::ByteBuffer>;
using Stream = grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

// One RPC, as the server sees it. Exactly one of the last three is set: the generated function that
// asks gRPC for the method's next call.
struct Method {
  Privilege privilege;
  ExchangeFactory exchanges;
  std::function<void(grpc::ServerContext*, grpc::ByteBuffer*, UnaryWriter*, grpc::CompletionQueue*,
                     grpc::ServerCompletionQueue*, void*)>
      await_unary;
  std::function<void(grpc::ServerContext*, Stream*, grpc::CompletionQueue*,
                     grpc::ServerCompletionQueue*, void*)>
      await_stream;
  std::function<void(grpc::ServerContext*, grpc::ByteBuffer*, WatchWriter*, grpc::CompletionQueue*,
                     grpc::ServerCompletionQueue*, void*)>
      await_watch;
};

// A generated service with all of its methods raw, and how to serve them.
struct Service {
  std::unique_ptr<grpc::Service> generated;
  std::vector<Method> methods;
  // The names that health checks may ask about.
  std::vector<std::string> health_names;
};

Service RateLimiterService(Handler& handler);
Service AdminService(Handler& handler);

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_METHOD_H_
