#include "service/server.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "service/envoy/transports.h"
#include "service/policy_source.h"
#include "service/socket.h"
#include "service/store_choice.h"

namespace sluice {
namespace {

int64_t DefaultThreads() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::clamp(CPU_COUNT(&cores), 1, 16);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options) {
  std::unique_ptr<Server> server(new Server(std::move(options)));
  SLUICE_RETURN_IF_ERROR(server->Open());
  return server;
}

Server::Server(ServerOptions options)
    : options_(std::move(options)),
      access_(options_.access),
      certificates_(options_.access),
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
  SLUICE_RETURN_IF_ERROR(certificates_.Load());
  SLUICE_RETURN_IF_ERROR(access_.CheckListener("--listen", options_.listen));
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<PolicySet> policies, LoadPolicies(options_));
  SLUICE_ASSIGN_OR_RETURN(ListeningSocket socket, Listen("--listen", options_.listen));
  std::optional<ListeningSocket> http_socket;
  if (const std::string& address = options_.http.listen; !address.empty()) {
    SLUICE_RETURN_IF_ERROR(access_.CheckListener("--http-listen", address));
    SLUICE_ASSIGN_OR_RETURN(http_socket, Listen("--http-listen", address));
  }
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenStore(options_, clock_, *policies));
  limiter_.emplace(std::move(policies), std::move(store));
  handler_.emplace(*limiter_);

  const int64_t threads = options_.threads > 0 ? options_.threads : DefaultThreads();
  std::vector<Service> services;
  services.push_back(RateLimiterService(*handler_));
  services.push_back(AdminService(*handler_));
  if (!options_.envoy_config.empty()) {
    envoy_handler_.emplace(*handler_, options_.envoy_shadow_mode);
    services.push_back(EnvoyService(*envoy_handler_));
  }
  grpc_.emplace(std::move(socket), std::move(services),
                GrpcOptions{.threads = threads,
                            .max_connections = options_.max_connections,
                            .access = &access_,
                            .certificates = &certificates_});
  grpc_->SetServing(handler_->ready());
  if (!http_socket) return absl::OkStatus();

  http_.emplace(*std::move(http_socket), options_.http, *handler_, access_);
  if (envoy_handler_) AddEnvoyRoutes(http_->router(), *envoy_handler_);
  return http_->Start(threads, certificates_);
}

Server::~Server() {
  if (!grpc_) return;
  handler_->BeginDraining();
  grpc_->SetServing(handler_->ready());
  std::this_thread::sleep_for(std::chrono::microseconds(options_.drain_delay));
}

std::string Server::Addresses() const {
  return http_ ? absl::StrCat(grpc_->address(), " and ", http_->url()) : grpc_->address();
}

void Server::Refresh(bool reload_all) {
  if (policy_files_.IsDue(reload_all)) Report("policies", ReloadPolicies());
  if (token_files_.IsDue(reload_all)) Report("tokens", access_.LoadTokens());
  if (tls_files_.IsDue(reload_all)) Report("certificates", ReloadCertificates());
  limiter_->FreeRetiredPolicies();
  store_watch_.Look(limiter_->store().status());
  grpc_->SetServing(handler_->ready());
}

absl::Status Server::ReloadPolicies() {
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<PolicySet> policies, LoadPolicies(options_));
  LogDroppedLimits(limiter_->policies()->LimitNames(), *policies);
  limiter_->Reload(std::move(policies));
  return absl::OkStatus();
}

absl::Status Server::ReloadCertificates() {
  SLUICE_RETURN_IF_ERROR(certificates_.Load());
  return http_ ? http_->listener().UseCertificates(certificates_) : absl::OkStatus();
}

void Server::Report(absl::string_view what, const absl::Status& reload) {
  if (reload.ok()) {
    ++handler_->metrics().reloads;
    Log(LogLevel::kInfo, absl::StrCat("reloaded the ", what));
  } else {
    ++handler_->metrics().failed_reloads;
    Log(LogLevel::kError, absl::StrCat("keeping the old ", what, ": ", reload.message()));
  }
}

}  // namespace sluice
