// Loads a server with unary calls, of Allow or of Envoy's ShouldRateLimit, in exactly the same way.
//
//   envoy_load ADDRESS SECONDS CLIENTS ROUTES
//
// With 0 routes it calls Allow. Otherwise each call has two descriptors: a random client's address,
// and a random route. It prints how many calls passed, and fails if any did not.

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <iostream>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "envoy/service/ratelimit/v3/rls.grpc.pb.h"
#include "sluice/v1/rate_limiter.grpc.pb.h"

namespace {

namespace rls = envoy::service::ratelimit::v3;

constexpr size_t kConnections = 8;
constexpr size_t kCallsPerConnection = 32;

bool Passed(const sluice::v1::AllowResponse& response) { return response.allowed(); }

bool Passed(const rls::RateLimitResponse& response) {
  return response.overall_code() == rls::RateLimitResponse::OK && response.statuses_size() == 2 &&
         response.statuses(0).has_current_limit() && response.statuses(1).has_current_limit();
}

// `begin(stub, context, queue)` starts one call. Returns the exit code.
template <typename Api, typename Response, typename Begin>
int Load(const std::string& address, std::chrono::duration<double> duration, Begin begin) {
  struct Call {
    typename Api::Stub* stub;
    std::optional<grpc::ClientContext> context;
    Response response;
    grpc::Status status;
  };
  grpc::ChannelArguments own_connection;
  own_connection.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  std::vector<std::unique_ptr<typename Api::Stub>> stubs(kConnections);
  for (auto& stub : stubs) {
    stub = Api::NewStub(
        grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), own_connection));
  }
  grpc::CompletionQueue queue;
  std::vector<Call> calls(kConnections * kCallsPerConnection);
  const auto start = [&](Call& call) {
    begin(*call.stub, &call.context.emplace(), &queue)->Finish(&call.response, &call.status, &call);
  };
  for (size_t i = 0; i < calls.size(); ++i) {
    calls[i].stub = stubs[i % kConnections].get();
    start(calls[i]);
  }

  const auto end = std::chrono::steady_clock::now() + duration;
  int64_t passed = 0;
  bool failed = false;
  void* tag = nullptr;
  bool ok = false;
  for (size_t open = calls.size(); open > 0 && queue.Next(&tag, &ok); ++passed) {
    Call& call = *static_cast<Call*>(tag);
    failed |= !call.status.ok() || !Passed(call.response);
    if (failed || std::chrono::steady_clock::now() >= end) {
      --open;
    } else {
      start(call);
    }
  }
  std::cout << (failed ? "a call failed or was refused" : std::to_string(passed)) << '\n';
  return failed ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) {
    std::cerr << "usage: envoy_load ADDRESS SECONDS CLIENTS ROUTES\n";
    return 2;
  }
  const std::chrono::duration<double> duration(std::stod(argv[2]));
  const uint64_t clients = std::stoul(argv[3]);
  const uint64_t routes = std::stoul(argv[4]);
  std::minstd_rand random(std::random_device{}());

  if (routes == 0) {
    sluice::v1::AllowRequest request;
    return Load<sluice::v1::RateLimiter, sluice::v1::AllowResponse>(
        argv[1], duration, [&](auto& stub, auto* context, auto* queue) {
          request.set_client("client-" + std::to_string(random() % clients));
          return stub.AsyncAllow(context, request, queue);
        });
  }
  rls::RateLimitRequest request;
  request.set_domain("web");
  auto& address = *request.add_descriptors()->add_entries();
  address.set_key("remote_address");
  auto& route = *request.add_descriptors()->add_entries();
  route.set_key("route");
  return Load<rls::RateLimitService, rls::RateLimitResponse>(
      argv[1], duration, [&](auto& stub, auto* context, auto* queue) {
        address.set_value("client-" + std::to_string(random() % clients));
        route.set_value("route-" + std::to_string(random() % routes));
        return stub.AsyncShouldRateLimit(context, request, queue);
      });
}
