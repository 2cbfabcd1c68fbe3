#ifndef SLUICE_SERVICE_SERVER_H_
#define SLUICE_SERVICE_SERVER_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/clock.h"
#include "core/limiter/limiter.h"
#include "service/access.h"
#include "service/api/methods.h"
#include "service/file_watch.h"
#include "service/grpc/grpc_server.h"
#include "service/handler.h"
#include "service/http/http_service.h"
#include "service/options.h"
#include "service/trouble_log.h"

namespace sluice {

// The parts of sluiced, joined. It serves on threads of its own; one thread calls its methods.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(ServerOptions options);

  // Says that it is unhealthy, goes on for --drain-delay, answers the calls that it has, and
  // closes the store.
  ~Server();

  // Where it listens, for the ready line.
  std::string Addresses() const;

  // Reloads the files that have changed, or else all of them, and brings health up to date. A file
  // that is bad leaves the old contents in force.
  void Refresh(bool reload_all);

 private:
  explicit Server(ServerOptions options);
  absl::Status Open();
  // None if the address is empty.
  absl::StatusOr<std::optional<ListeningSocket>> ListenIfGiven(absl::string_view flag,
                                                               const std::string& address) const;
  absl::Status ReloadPolicies();
  absl::Status ReloadCertificates();
  void Report(absl::string_view what, const absl::Status& reload, FileWatch& files);

  const ServerOptions options_;
  const SteadyClock clock_;
  Access access_;
  // The metrics listener needs no credentials, and answers to any name.
  const Access open_access_{{.allow_unauthenticated = true}};
  FileWatch policy_files_;
  FileWatch token_files_;
  FileWatch tls_files_;
  TroubleLog trouble_log_;
  std::optional<Limiter> limiter_;
  std::optional<Handler> handler_;
  std::vector<Method> methods_;
  ConnectionCounts http_connections_;
  ConnectionCounts metrics_connections_;
  std::optional<HttpService> metrics_;
  std::optional<HttpService> http_;
  std::optional<GrpcServer> grpc_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_SERVER_H_
