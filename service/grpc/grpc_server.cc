#include "service/grpc/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/security/tls_credentials_options.h>

#include <chrono>
#include <utility>

#include "absl/strings/match.h"
#include "core/units.h"
#include "service/grpc/health.h"

namespace sluice {
namespace {

namespace experimental = grpc::experimental;

constexpr int kMaxCallsPerConnection = 1024;
// What gRPC may hold for all connections. Past it, it shrinks their windows and then ends calls.
constexpr size_t kMaxBufferBytes = size_t{256} << 20;
// Reflection is served by gRPC's own threads.
constexpr int kMaxLibraryThreads = 300;
// Calls take far less. Only peers that do not hang up when asked are cut off at this point.
constexpr std::chrono::seconds kShutdownGrace(2);

// Reflection is gRPC's own code, so a token can only be required of it from outside, and a call
// without one can only be cancelled.
class ReflectionGuard final : public experimental::ServerInterceptorFactoryInterface {
 public:
  explicit ReflectionGuard(const Admission& admission) : admission_(admission) {}

  experimental::Interceptor* CreateServerInterceptor(experimental::ServerRpcInfo* call) override {
    if (call->method() == nullptr || !absl::StartsWith(call->method(), "/grpc.reflection.")) {
      return nullptr;
    }
    return new Guard(admission_, *call->server_context());
  }

 private:
  class Guard final : public experimental::Interceptor {
   public:
    Guard(const Admission& admission, grpc::ServerContextBase& context)
        : admission_(admission), context_(context) {}

    void Intercept(experimental::InterceptorBatchMethods* batch) override {
      if (batch->QueryInterceptionHookPoint(
              experimental::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
        const absl::string_view token = TokenOf(*batch->GetRecvInitialMetadata());
        if (!admission_.access.Check(Privilege::kDecide, admission_.reach, token).ok()) {
          context_.TryCancel();
        }
      }
      batch->Proceed();
    }

   private:
    const Admission& admission_;
    grpc::ServerContextBase& context_;
  };

  const Admission& admission_;
};

// Newer releases of gRPC prefer other calls, which 1.51 lacks.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const Certificates& certificates) {
  const std::string identity = certificates.identity_path();
  const std::string client_ca = certificates.client_ca_path();
  if (identity.empty()) return grpc::InsecureServerCredentials();
  experimental::TlsServerCredentialsOptions tls(
      std::make_shared<experimental::FileWatcherCertificateProvider>(identity, identity, client_ca,
                                                                     /*refresh_interval_sec=*/1));
  tls.watch_identity_key_cert_pairs();
  if (!client_ca.empty()) {
    tls.watch_root_certs();
    tls.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return experimental::TlsServerCredentials(tls);
}
#pragma GCC diagnostic pop

void SetBounds(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // gRPC 1.51 inflates a message whole before it looks at its size, and before access is checked.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  builder.SetResourceQuota(
      grpc::ResourceQuota().Resize(kMaxBufferBytes).SetMaxThreads(kMaxLibraryThreads));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  // A connection that never speaks, or whose peer has vanished, gives up its place.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 300'000);
  // Clients may ping to learn soon that the server has vanished.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1'000);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

}  // namespace

GrpcServer::GrpcServer(ListeningSocket socket, std::vector<Service> services,
                       const GrpcOptions& options)
    : address_(socket.address),
      services_(std::move(services)),
      admission_{*options.access, ReachOf(address_), options.max_connections,
                 options.max_connections} {
  services_.push_back(HealthService(services_, serving_));
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  SetBounds(builder);
  for (const Service& service : services_) builder.RegisterService(service.generated.get());
  if (!options.access->options().token_file.empty()) {
    std::vector<std::unique_ptr<experimental::ServerInterceptorFactoryInterface>> guards;
    guards.push_back(std::make_unique<ReflectionGuard>(admission_));
    builder.experimental().SetInterceptorCreators(std::move(guards));
  }
  const std::shared_ptr<experimental::ExternalConnectionAcceptor> entrance =
      builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          CredentialsFor(*options.certificates));
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(options.threads);
  for (auto& queue : queues) queue = builder.AddCompletionQueue();

  server_ = builder.BuildAndStart();
  for (auto& queue : queues) {
    workers_.push_back(std::make_unique<Worker>(std::move(queue), services_, admission_));
  }
  const int listener = socket.descriptor.get();
  acceptor_ = std::make_unique<Acceptor>(
      std::move(socket.descriptor), options.max_connections, [entrance, listener](int fd) {
        experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
        connection.listener_fd = listener;
        connection.fd = fd;
        entrance->HandleNewConnection(&connection);
      });
}

GrpcServer::~GrpcServer() {
  acceptor_.reset();
  for (const auto& worker : workers_) worker->EndStreams();
  server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  workers_.clear();
}

void GrpcServer::SetServing(bool serving) {
  if (serving_.exchange(serving) == serving) return;
  for (const auto& worker : workers_) worker->AnnounceHealth();
}

}  // namespace sluice
