// A gRPC service that asks Sluice before it serves each call.

#include <chrono>
#include <iostream>
#include <memory>
#include <string>

#include "greeter.grpc.pb.h"
#include "grpcpp/grpcpp.h"
#include "sluice/client.h"

namespace {

class Greeter final : public example::Greeter::Service {
 public:
  explicit Greeter(sluice::Client& limiter) : limiter_(limiter) {}

  grpc::Status Greet(grpc::ServerContext* context, const example::GreetRequest* request,
                     example::GreetResponse* response) override {
    // A real service would name the user that it has authenticated.
    const std::string user(request->name());
    grpc::Status admitted = Admit(*context, user);
    if (admitted.ok()) response->set_greeting("Hello, " + user);
    return admitted;
  }

 private:
  grpc::Status Admit(grpc::ServerContext& context, const std::string& user) {
    const absl::StatusOr<sluice::Client::Decision> decision = limiter_.Allow({.client = user});
    if (!decision.ok()) {
      return {absl::IsInvalidArgument(decision.status()) ? grpc::StatusCode::INVALID_ARGUMENT
                                                         : grpc::StatusCode::INTERNAL,
              std::string(decision.status().message())};
    }
    if (decision->allowed) return grpc::Status::OK;
    // A gRPC client with a retry policy waits for this long by itself.
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(decision->retry_after);
    context.AddTrailingMetadata("grpc-retry-pushback-ms", std::to_string(wait.count()));
    return {grpc::StatusCode::RESOURCE_EXHAUSTED, "over the limit " + decision->limit};
  }

  sluice::Client& limiter_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: greeter SLUICE_HOST:PORT LISTEN_HOST:PORT\n";
    return 1;
  }
  // One client serves every thread. An outage of Sluice does not become one of the greeter.
  absl::StatusOr<sluice::Client> limiter =
      sluice::Client::Create({.server = argv[1],
                              .timeout = std::chrono::milliseconds(500),
                              .when_unreachable = sluice::Client::WhenUnreachable::kAllow});
  if (!limiter.ok()) {
    std::cerr << limiter.status() << '\n';
    return 1;
  }

  Greeter greeter(*limiter);
  int port = 0;
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort(argv[2], grpc::InsecureServerCredentials(), &port)
          .RegisterService(&greeter)
          .BuildAndStart();
  if (server == nullptr) return 1;
  std::cout << "listening on port " << port << std::endl;
  server->Wait();
}
