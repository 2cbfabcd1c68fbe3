#include "client/library/connection.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/text.h"
#include "core/units.h"
#include "grpcpp/create_channel.h"

namespace sluice::client {
namespace {

// Replies with `detail` grow with the policies, which the client does not know.
constexpr int kMaxReplyBytes = 64 << 20;

std::shared_ptr<grpc::ChannelCredentials> CredentialsFor(const std::optional<Client::Tls>& tls) {
  if (!tls) return grpc::InsecureChannelCredentials();
  return grpc::SslCredentials(
      {.pem_root_certs = tls->ca, .pem_private_key = tls->key, .pem_cert_chain = tls->cert});
}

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

// gRPC's account of a failed connection, less its preamble.
absl::string_view Cause(absl::string_view message) {
  absl::ConsumePrefix(&message, "failed to connect to all addresses; last error: ");
  absl::ConsumePrefix(&message, "UNKNOWN: ");
  absl::ConsumePrefix(&message, "UNAVAILABLE: ");
  return message;
}

// gRPC reports a failure of TLS as UNAVAILABLE, and only the text tells it from an outage.
bool IsTlsFailure(absl::string_view message) {
  return absl::StrContains(message, "Ssl handshake failed") ||
         absl::StrContains(message, "is not in peer certificate");
}

}  // namespace

Connection::Connection(Client::Options options)
    : options_(std::move(options)), credentials_(CredentialsFor(options_.tls)) {}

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
  if (options.tls && options.tls->cert.empty() != options.tls->key.empty()) {
    return absl::InvalidArgumentError("tls: a certificate and its key must be given together");
  }
  if (options.timeout <= Client::Duration::zero()) {
    return absl::InvalidArgumentError("timeout: must be more than 0");
  }
  if (options.max_pending == 0) {
    return absl::InvalidArgumentError("max_pending: must be more than 0");
  }
  return absl::OkStatus();
}

Client::Duration Connection::Timeout(std::optional<Client::Duration> timeout) const {
  // Anything longer could overflow a clock.
  return std::clamp(timeout.value_or(options_.timeout), Client::Duration::zero(),
                    Client::Duration(kCentury));
}

std::shared_ptr<grpc::Channel> Connection::Channel() {
  const std::lock_guard lock(mutex_);
  const Instant now = std::chrono::steady_clock::now();
  if (channel_ == nullptr || (now - dialled_ >= kRedialInterval &&
                              channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE)) {
    channel_ = grpc::CreateCustomChannel(options_.server, credentials_, ArgumentsFor(options_));
    dialled_ = now;
  }
  return channel_;
}

void Connection::HangUp() {
  const std::lock_guard lock(mutex_);
  channel_ = nullptr;
}

void Connection::Authorize(grpc::ClientContext& context) const {
  if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
}

absl::Status Connection::Explain(const grpc::Status& status) const {
  const std::string& message = status.error_message();
  switch (status.error_code()) {
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return absl::DeadlineExceededError(
          absl::StrCat("no answer in time from the server at ", options_.server));
    case grpc::StatusCode::CANCELLED:  // Only a server that is stopping cancels a call.
    case grpc::StatusCode::UNAVAILABLE:
      if (IsTlsFailure(message)) {
        return absl::UnauthenticatedError(
            absl::StrCat("TLS failed with the server at ", options_.server, ": ", Cause(message)));
      }
      return absl::UnavailableError(
          absl::StrCat("the server at ", options_.server, " is unavailable: ", Cause(message)));
    default:
      return {static_cast<absl::StatusCode>(status.error_code()), message};
  }
}

}  // namespace sluice::client
