#include "service/grpc/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/security/tls_credentials_options.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "core/units.h"

namespace sluice {
namespace {

namespace experimental = grpc::experimental;

constexpr int kMaxCallsPerConnection = 1024;
// Reflection is served by gRPC's own threads.
constexpr int kMaxLibraryThreads = 300;
// Calls take far less. Only peers that keep one waiting are cut off at this point.
constexpr std::chrono::seconds kShutdownGrace(2);
constexpr std::chrono::milliseconds kTimeToReadReplies(500);

// Reflection is gRPC's own code, so credentials can only be required of it from outside, and a call
// without them can only be cancelled.
class ReflectionGuard final : public experimental::ServerInterceptorFactoryInterface {
 public:
  explicit ReflectionGuard(const PortState& port) : port_(port) {}

  experimental::Interceptor* CreateServerInterceptor(experimental::ServerRpcInfo* call) override {
    if (call->method() == nullptr || !absl::StartsWith(call->method(), "/grpc.reflection.")) {
      return nullptr;
    }
    return new Guard(port_, *call->server_context());
  }

 private:
  class Guard final : public experimental::Interceptor {
   public:
    Guard(const PortState& port, grpc::ServerContextBase& context)
        : port_(port), context_(context) {}

    void Intercept(experimental::InterceptorBatchMethods* batch) override {
      if (batch->QueryInterceptionHookPoint(
              experimental::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
        if (!port_.CheckAccess(Privilege::kDecide, context_).ok()) context_.TryCancel();
      }
      batch->Proceed();
    }

   private:
    const PortState& port_;
    grpc::ServerContextBase& context_;
  };

  const PortState& port_;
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

void SetBounds(grpc::ServerBuilder& builder, const GrpcOptions& options, const CallBudget& budget) {
  builder.AddChannelArgument(GRPC_ARG_MAX_METADATA_SIZE, static_cast<int>(kMaxHeaderBytes));
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // gRPC 1.51 inflates a message whole before it looks at its size, and before access is checked.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  // For what only the library sees, such as half a message. Past it, windows shrink and calls end.
  builder.SetResourceQuota(
      grpc::ResourceQuota().Resize(budget.max_bytes()).SetMaxThreads(kMaxLibraryThreads));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  // A connection that never speaks, or whose peer has vanished, gives up its place.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 300'000);
  // Clients may ping each second, to learn soon that the server has vanished. Pings can bunch up.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 200);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  if (const auto age = std::chrono::ceil<std::chrono::milliseconds>(options.max_connection_age);
      age.count() > 0) {
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, static_cast<int>(age.count()));
  }
}

}  // namespace

GrpcServer::GrpcServer(ListeningSocket socket, const GrpcOptions& options,
                       const std::vector<Method>& methods, Handler& handler, const Access& access)
    : address_(socket.address),
      port_{handler,
            access,
            ReachOf(address_),
            options.max_connection_age,
            options.max_connections,
            options.max_connections,
            [this](const std::string& peer) { acceptor_->HangUpOn(peer); }} {
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  SetBounds(builder, options, handler.call_budget());
  for (size_t first = 0, end = 0; first < methods.size(); first = end) {
    while (end < methods.size() && methods[end].service == methods[first].service) ++end;
    services_.push_back(
        std::make_unique<TableService>(absl::MakeSpan(&methods[first], end - first)));
    builder.RegisterService(services_.back().get());
  }
  builder.RegisterAsyncGenericService(&unknown_);
  if (access.has_credentials()) {
    std::vector<std::unique_ptr<experimental::ServerInterceptorFactoryInterface>> guards;
    guards.push_back(std::make_unique<ReflectionGuard>(port_));
    builder.experimental().SetInterceptorCreators(std::move(guards));
  }
  const std::shared_ptr<experimental::ExternalConnectionAcceptor> entrance =
      builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          CredentialsFor(access.certificates()));
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(options.threads);
  for (auto& queue : queues) queue = builder.AddCompletionQueue();

  server_ = builder.BuildAndStart();
  for (auto& queue : queues) {
    workers_.push_back(std::make_unique<Worker>(std::move(queue), services_, unknown_, port_));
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

// The library's own shutdown would cancel the calls that it has not handed over, and wait for idle
// peers to hang up. So it comes last, when there is nothing left of either.
GrpcServer::~GrpcServer() {
  acceptor_->Stop();
  for (const auto& worker : workers_) worker->Close();
  const Instant give_up = std::chrono::steady_clock::now() + kShutdownGrace;
  for (const auto& worker : workers_) {
    while (!worker->is_idle() && std::chrono::steady_clock::now() < give_up) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    // A busy client that finds the connection closed as it writes drops the replies that it has not
    // read.
    std::this_thread::sleep_until(std::min(give_up, worker->answered_at() + kTimeToReadReplies));
  }
  acceptor_->HangUpOnAll();
  server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  workers_.clear();
}

void GrpcServer::Notify(bool health_changed) {
  for (const auto& worker : workers_) worker->Notify(health_changed);
}

}  // namespace sluice
