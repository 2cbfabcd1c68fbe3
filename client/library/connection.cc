#include "client/library/connection.h"

#include <algorithm>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/library/connect_errno.h"
#include "client/library/tls.h"
#include "core/base/text.h"
#include "core/units.h"
#include "grpcpp/create_channel.h"

namespace sluice::client {
namespace {

// Replies with `detail` grow with the policies, which the client does not know.
constexpr int kMaxReplyBytes = 64 << 20;

grpc::ChannelArguments ArgumentsFor(const Client::Options& options) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A new channel must not inherit the connection, or the back-off, of the one that it replaces.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  arguments.SetUserAgentPrefix("sluice/" SLUICE_VERSION);
  if (options.tls && !options.tls->server_name.empty()) {
    arguments.SetSslTargetNameOverride(options.tls->server_name);
  }
  return arguments;
}

Link Dial(const Client::Options& options) {
  ProtectConnectErrno();
  Link link;
  link.channel =
      grpc::CreateCustomChannel(options.server,
                                options.tls ? TlsCredentials(*options.tls, link.just_verified)
                                            : grpc::InsecureChannelCredentials(),
                                ArgumentsFor(options));
  return link;
}

bool IsDown(grpc::Channel& channel) {
  const grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/false);
  return state != GRPC_CHANNEL_READY && state != GRPC_CHANNEL_CONNECTING;
}

// gRPC reports every failure to connect as UNAVAILABLE, but one of TLS is no outage.
absl::Status ExplainUnavailable(const Client::Options& options, absl::string_view cause,
                                const Link& link, absl::FunctionRef<bool()> refuses_certificate) {
  const std::string server = absl::StrCat("the server at ", options.server);
  const bool connecting =
      absl::ConsumePrefix(&cause, "failed to connect to all addresses; last error: ");
  absl::ConsumePrefix(&cause, "UNKNOWN: ");
  absl::ConsumePrefix(&cause, "UNAVAILABLE: ");
  if (absl::StrContains(cause, "SSL_ERROR_SSL") || absl::StrContains(cause, "Verification Check")) {
    return absl::UnauthenticatedError(absl::StrCat("TLS failed with ", server, ": ", cause));
  }
  // A gRPC server that rejects a client's certificate sends no alert. It just hangs up, as
  // does a balancer with no server behind it.
  if (connecting && *link.just_verified && refuses_certificate()) {
    return absl::UnauthenticatedError(absl::StrCat(
        server, " hung up after the TLS handshake: it wants a client certificate that it trusts"));
  }
  const bool may_want_tls = connecting && !options.tls && absl::StrContains(cause, "Socket closed");
  return absl::UnavailableError(
      absl::StrCat(server, " is unavailable: ", cause,
                   may_want_tls ? " (does it expect TLS, or have too many connections?)" : ""));
}

}  // namespace

absl::Status Connection::Check(const Client::Options& options) {
  const absl::string_view server = options.server;
  if (!absl::StrContains(server, ':') || absl::StartsWithIgnoreCase(server, "http://") ||
      absl::StartsWithIgnoreCase(server, "https://")) {
    return absl::InvalidArgumentError(
        absl::StrCat("server: expected HOST:PORT or unix:PATH, not ", Quoted(server)));
  }
  if (!std::all_of(options.token.begin(), options.token.end(), absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("token: expected printable ASCII with no spaces");
  }
  if (options.timeout <= Client::Duration::zero()) {
    return absl::InvalidArgumentError("timeout: must be more than 0");
  }
  if (options.max_pending == 0) {
    return absl::InvalidArgumentError("max_pending: must be more than 0");
  }
  return options.tls ? CheckTls(*options.tls) : absl::OkStatus();
}

Client::Duration Connection::Timeout(std::optional<Client::Duration> timeout) const {
  // Anything longer could overflow a clock.
  return std::clamp(timeout.value_or(options_.timeout), Client::Duration::zero(),
                    Client::Duration(kCentury));
}

Link Connection::CurrentLink() {
  const ScopedLock lock(mutex_);
  const Instant now = std::chrono::steady_clock::now();
  if (link_.channel == nullptr || (now - dialled_ >= kRedialInterval && IsDown(*link_.channel))) {
    link_ = Dial(options_);
    dialled_ = now;
  }
  return link_;
}

void Connection::HangUp() {
  const ScopedLock lock(mutex_);
  link_ = {};
}

bool Connection::RefusesCertificate() const {
  constexpr std::chrono::seconds kTrustedFor(5);
  const ScopedLock lock(probing_);
  if (std::chrono::steady_clock::now() >= probe_again_) {
    refuses_certificate_ = options_.tls && RefusesClientCertificate(options_.server, *options_.tls);
    probe_again_ = std::chrono::steady_clock::now() + kTrustedFor;
  }
  return refuses_certificate_;
}

void Connection::Authorize(grpc::ClientContext& context) const {
  if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
}

absl::Status Connection::Explain(const grpc::Status& status, const Link& link) const {
  const std::string& message = status.error_message();
  switch (status.error_code()) {
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return absl::DeadlineExceededError(
          absl::StrCat("no answer in time from the server at ", options_.server));
    case grpc::StatusCode::CANCELLED:  // By a server that is stopping or short of memory.
    case grpc::StatusCode::UNAVAILABLE:
      return ExplainUnavailable(options_, message, link, [this] { return RefusesCertificate(); });
    default:
      link.NoteAnswer();
      return {static_cast<absl::StatusCode>(status.error_code()), message};
  }
}

}  // namespace sluice::client
