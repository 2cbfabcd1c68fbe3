#ifndef SLUICE_TESTS_INTEGRATION_GRPC_STUBS_H_
#define SLUICE_TESTS_INTEGRATION_GRPC_STUBS_H_

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/time_util.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <fstream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

#include "client/library/connect_errno.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "sluice/v1/rate_limiter.grpc.pb.h"
#include "tests/support/http_client.h"
#include "tests/support/server_process.h"

namespace sluice::testing {

using ::testing::HasSubstr;
using Health = grpc::health::v1::HealthCheckResponse;

// A message from Protobuf's text format.
template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message)) throw std::logic_error(text);
  return message;
}

inline int64_t MicrosOf(const google::protobuf::Duration& duration) {
  return google::protobuf::util::TimeUtil::DurationToMicroseconds(duration);
}

// A call's status, and its response.
template <typename Response>
struct Outcome {
  grpc::Status status;
  Response response;

  const Response* operator->() const { return &response; }
  grpc::StatusCode code() const { return status.error_code(); }
};

// The generated stubs, on a connection of their own. Requests are in the text format.
class Stubs {
 public:
  explicit Stubs(const std::string& address, std::string token = "",
                 const std::shared_ptr<grpc::ChannelCredentials>& credentials =
                     grpc::InsecureChannelCredentials())
      : token_(std::move(token)) {
    client::ProtectConnectErrno();
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    channel = grpc::CreateCustomChannel(address, credentials, arguments);
    limiter = v1::RateLimiter::NewStub(channel);
    admin = v1::Admin::NewStub(channel);
    health = grpc::health::v1::Health::NewStub(channel);
  }

  std::unique_ptr<grpc::ClientContext> Context() const {
    auto context = std::make_unique<grpc::ClientContext>();
    context->set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(60));
    if (!token_.empty()) context->AddMetadata("authorization", "Bearer " + token_);
    for (const auto& [name, value] : metadata) context->AddMetadata(name, value);
    return context;
  }

  template <typename Stub, typename Request, typename Response>
  Outcome<Response> Call(Stub& stub,
                         grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                      Response*),
                         const std::string& request) const {
    Outcome<Response> outcome;
    outcome.status = (stub.*method)(Context().get(), Parse<Request>(request), &outcome.response);
    return outcome;
  }

  using Limiter = v1::RateLimiter::Stub;
  auto Allow(const std::string& text) const { return Call(*limiter, &Limiter::Allow, text); }
  auto RetryAfter(const std::string& text) const {
    return Call(*limiter, &Limiter::RetryAfter, text);
  }
  auto Batch(const std::string& text) const { return Call(*limiter, &Limiter::BatchAllow, text); }
  auto Adjust(const std::string& text) const { return Call(*limiter, &Limiter::Adjust, text); }
  auto Reset(const std::string& text) const { return Call(*admin, &v1::Admin::Stub::Reset, text); }
  auto Status() const { return Call(*admin, &v1::Admin::Stub::GetStatus, ""); }
  auto Check(const std::string& text = "") const {
    return Call(*health, &grpc::health::v1::Health::Stub::Check, text);
  }

  // Sends bytes as the one message of any method, and gives the first message back.
  grpc::Status Raw(const std::string& method, const std::string& request,
                   std::string* response = nullptr) const {
    const grpc::Slice slice(request);
    grpc::CompletionQueue queue;
    const auto context = Context();
    const auto call =
        grpc::GenericStub(channel).PrepareUnaryCall(context.get(), method, {&slice, 1}, &queue);
    grpc::ByteBuffer reply;
    grpc::Status status;
    call->StartCall();
    call->Finish(&reply, &status, &status);
    void* tag = nullptr;
    bool ok = false;
    if (!queue.Next(&tag, &ok)) throw std::logic_error("the queue closed");
    grpc::Slice bytes;
    if (response != nullptr && reply.DumpToSingleSlice(&bytes).ok()) {
      response->assign(bytes.begin(), bytes.end());
    }
    return status;
  }

  std::map<std::string, std::string> metadata;  // For every call.
  std::shared_ptr<grpc::Channel> channel;
  std::unique_ptr<Limiter> limiter;
  std::unique_ptr<v1::Admin::Stub> admin;
  std::unique_ptr<grpc::health::v1::Health::Stub> health;

 private:
  std::string token_;
};

// A suite that runs once against each of the two listeners that speak gRPC.
class OnBothPorts : public ::testing::TestWithParam<std::string> {
 protected:
  static ServerProcess Start(const std::vector<std::string>& flags,
                             std::vector<std::string> environment = {}) {
    environment.emplace_back("SLUICE_HTTP_LISTEN=127.0.0.1:0");
    environment.emplace_back("SLUICE_METRICS_LISTEN=127.0.0.1:0");
    return ServerProcess(flags, environment);
  }
  static bool HasStreams() { return GetParam() == "Grpc"; }
  static std::string AddressOf(const ServerProcess& server) {
    return HasStreams() ? server.address() : server.http_address();
  }
};
#define SLUICE_TEST_BOTH_PORTS(suite)                                       \
  INSTANTIATE_TEST_SUITE_P(Ports, suite, ::testing::Values("Grpc", "Http"), \
                           [](const auto& test) { return test.param; })

// The value of a series, from the metrics listener.
inline double Metric(const ServerProcess& server, const std::string& series) {
  const std::string page = HttpConnection(server.metrics_address()).Call("GET /metrics").body;
  const size_t start = page.find("\n" + series + " ");
  if (start == std::string::npos) throw std::runtime_error("there is no " + series);
  return std::stod(page.substr(start + series.size() + 2));
}

inline bool Logs(ServerProcess& server, const std::string& words) {
  return Eventually([&] { return server.process().err().find(words) != std::string::npos; });
}

inline int64_t PeakResidentBytes(pid_t pid) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  int64_t kib = 0;
  status >> kib;
  return kib << 10;
}

// Reflection's method, and its request for the list of services.
inline constexpr char kReflect[] = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
inline constexpr char kListServices[] = "\x3a\x01*";

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_INTEGRATION_GRPC_STUBS_H_
