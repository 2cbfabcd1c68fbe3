#include "service/server.h"

#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "service/policy_source.h"
#include "service/resources.h"
#include "service/socket.h"
#include "service/store_choice.h"

namespace sluice {
namespace {

// A second, as main calls Refresh.
constexpr int kRefreshesUntilRetry = 5;

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options) {
  FitToResources(ReadResources(), options);
  std::unique_ptr<Server> server(new Server(std::move(options)));
  SLUICE_RETURN_IF_ERROR(server->Open());
  return server;
}

Server::Server(ServerOptions options)
    : options_(std::move(options)),
      access_(options_.access),
      policy_files_([this] { return PolicyFiles(options_); }),
      token_files_([&access = options_.access] {
        return std::vector{access.token_file, access.admin_token_file};
      }),
      tls_files_([&access = options_.access] {
        return std::vector{access.tls_cert, access.tls_key, access.tls_client_ca};
      }) {}

// Files and addresses are checked before the store opens, so a mistake in them changes no state.
absl::Status Server::Open() {
  SLUICE_RETURN_IF_ERROR(access_.LoadTokens());
  SLUICE_RETURN_IF_ERROR(access_.certificates().Load());
  SLUICE_RETURN_IF_ERROR(access_.CheckListener("--listen", options_.listen));
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<PolicySet> policies, LoadPolicies(options_));
  if (!options_.http.listen.empty()) {
    SLUICE_RETURN_IF_ERROR(access_.CheckListener("--http-listen", options_.http.listen));
  }
  SLUICE_ASSIGN_OR_RETURN(ListeningSocket socket,
                          Listen("--listen", options_.listen, options_.socket_mode));
  SLUICE_ASSIGN_OR_RETURN(auto http_socket, ListenIfGiven("--http-listen", options_.http.listen));
  SLUICE_ASSIGN_OR_RETURN(auto metrics_socket,
                          ListenIfGiven("--metrics-listen", options_.metrics_listen));
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenStore(options_, clock_, *policies));
  limiter_.emplace(std::move(policies), std::move(store));
  handler_.emplace(*limiter_, options_.max_call_memory);
  methods_ = Methods(*handler_, options_.envoy_config.empty() ? EnvoyMode::kOff
                                : options_.envoy_shadow_mode  ? EnvoyMode::kShadow
                                                              : EnvoyMode::kEnforce);

  const std::chrono::microseconds max_age(options_.max_connection_age);
  if (metrics_socket) {
    metrics_.emplace(*std::move(metrics_socket), *handler_, open_access_);
    metrics_->AddMonitoring(http_connections_, access_.certificates());
    SLUICE_RETURN_IF_ERROR(
        metrics_->Start({.max_connections = kMetricsConnections}, metrics_connections_));
  }
  if (http_socket) {
    http_.emplace(*std::move(http_socket), *handler_, access_);
    http_->AddMonitoring(http_connections_, access_.certificates());
    http_->AddApi(methods_, options_.http.gate);
    ListenerOptions listener = options_.http.listener;
    listener.threads = options_.threads;
    listener.max_connection_age = max_age;
    SLUICE_RETURN_IF_ERROR(http_->Start(listener, http_connections_));
  }
  grpc_.emplace(std::move(socket), GrpcOptions{options_.threads, options_.max_connections, max_age},
                methods_, *handler_, access_);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<ListeningSocket>> Server::ListenIfGiven(
    absl::string_view flag, const std::string& address) const {
  if (address.empty()) return std::optional<ListeningSocket>();
  SLUICE_ASSIGN_OR_RETURN(ListeningSocket socket, Listen(flag, address, options_.socket_mode));
  return std::optional(std::move(socket));
}

Server::~Server() {
  if (!grpc_) return;
  handler_->BeginDraining();
  grpc_->Notify(handler_->UpdateServing());
  std::this_thread::sleep_for(std::chrono::microseconds(options_.drain_delay));
  if (http_) http_->listener().Drain();
}

std::string Server::Addresses() const {
  return absl::StrCat(grpc_->address(), http_ ? " and " + http_->url() : "",
                      metrics_ ? " with metrics on " + metrics_->url() : "");
}

void Server::Refresh(bool reload_all) {
  if (policy_files_.IsDue(reload_all)) Report("policies", ReloadPolicies(), policy_files_);
  if (token_files_.IsDue(reload_all)) Report("tokens", access_.LoadTokens(), token_files_);
  if (tls_files_.IsDue(reload_all)) Report("certificates", ReloadCertificates(), tls_files_);
  limiter_->FreeRetiredPolicies();
  trouble_log_.Look(limiter_->store().status(), handler_->metrics());
  grpc_->Notify(handler_->UpdateServing());
}

absl::Status Server::ReloadPolicies() {
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<PolicySet> policies, LoadPolicies(options_));
  LogDroppedLimits(limiter_->policies()->LimitNames(), *policies);
  limiter_->Reload(std::move(policies));
  return absl::OkStatus();
}

absl::Status Server::ReloadCertificates() {
  SLUICE_RETURN_IF_ERROR(access_.certificates().Load());
  return http_ ? http_->listener().UseCertificates(access_.certificates()) : absl::OkStatus();
}

void Server::Report(absl::string_view what, const absl::Status& reload, FileWatch& files) {
  if (reload.ok()) {
    ++handler_->metrics().reloads;
    Log(LogLevel::kInfo, absl::StrCat("reloaded the ", what));
  } else {
    ++handler_->metrics().failed_reloads;
    Log(LogLevel::kError, absl::StrCat("keeping the old ", what, ": ", reload.message()));
    // Any other cause, such as a lack of descriptors, may pass with no change to the files.
    if (!absl::IsInvalidArgument(reload) && !absl::IsNotFound(reload))
      files.TryAgainAfter(kRefreshesUntilRetry);
  }
}

}  // namespace sluice
