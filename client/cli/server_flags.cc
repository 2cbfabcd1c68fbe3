#include "client/cli/server_flags.h"

#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/base/token_file.h"

namespace sluice::cli {
namespace {

constexpr size_t kMaxPemBytes = size_t{4} << 20;

absl::StatusOr<std::string> FirstToken(const std::string& path) {
  SLUICE_ASSIGN_OR_RETURN(const std::vector<std::string> tokens, ReadTokenFile(path));
  return tokens.front();
}

std::string TokenInEnvironment(const char* name) {
  return std::string{absl::StripAsciiWhitespace(absl::NullSafeStringView(std::getenv(name)))};
}

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return std::string();
  SLUICE_ASSIGN_OR_RETURN(std::string pem, ReadFile(path, kMaxPemBytes));
  if (absl::StrContains(pem, "-----BEGIN ")) return pem;
  return absl::InvalidArgumentError(absl::StrCat(Printable(path), ": not a PEM file"));
}

}  // namespace

void ServerFlags::AddTo(CLI::App& command, Token token) {
  token_ = token;
  command.add_flag("--json", json_, "Print one JSON object");
  const auto add = [&](const char* name, const char* type, const char* variable, std::string& value,
                       const std::string& help) {
    command.add_option(name, value, help)->type_name(type)->envname(variable)->group("Server");
  };
  add("--server", "HOST:PORT", "SLUICE_SERVER", options_.server,
      "Its address, or unix:PATH (default: " + options_.server + ")");
  AddParsedFlag(command, "--timeout", "DURATION", options_.timeout, ParseSpan,
                "How long to wait for each answer (default: 3s)")
      ->envname("SLUICE_TIMEOUT")
      ->group("Server");
  add("--token-file", "FILE", "SLUICE_TOKEN_FILE", token_file_,
      "A file with the bearer token; or set SLUICE_TOKEN to the token");
  if (token == Token::kAdmin) {
    add("--admin-token-file", "FILE", "SLUICE_ADMIN_TOKEN_FILE", admin_token_file_,
        "A file with the admin token; or set SLUICE_ADMIN_TOKEN to the token");
  }
  command.add_flag("--tls", tls_, "Use TLS; each option below implies it")
      ->envname("SLUICE_TLS")
      ->group("Server");
  add("--tls-ca", "FILE", "SLUICE_TLS_CA", tls_ca_file_,
      "Who signed the server's certificate (default: the system's roots)");
  // SLUICE_TLS_CERT and SLUICE_TLS_KEY are the server's own.
  add("--tls-cert", "FILE", "SLUICE_CLIENT_TLS_CERT", tls_cert_file_,
      "This client's certificate, for mutual TLS");
  add("--tls-key", "FILE", "SLUICE_CLIENT_TLS_KEY", tls_key_file_, "That certificate's key");
  add("--tls-server-name", "NAME", "SLUICE_TLS_SERVER_NAME", tls_server_name_,
      "The name in the server's certificate (default: the host)");
}

absl::StatusOr<std::string> ServerFlags::ReadToken() const {
  if (token_ == Token::kAdmin) {
    if (!admin_token_file_.empty()) return FirstToken(admin_token_file_);
    std::string token = TokenInEnvironment("SLUICE_ADMIN_TOKEN");
    if (!token.empty()) return token;
  }
  return token_file_.empty() ? TokenInEnvironment("SLUICE_TOKEN") : FirstToken(token_file_);
}

absl::StatusOr<Client::Options> ServerFlags::Options() const {
  Client::Options options = options_;
  SLUICE_ASSIGN_OR_RETURN(options.token, ReadToken());
  if (tls_ || !(tls_ca_file_ + tls_cert_file_ + tls_key_file_ + tls_server_name_).empty()) {
    options.tls = Client::Tls{.server_name = tls_server_name_};
    SLUICE_ASSIGN_OR_RETURN(options.tls->ca, ReadPem(tls_ca_file_));
    SLUICE_ASSIGN_OR_RETURN(options.tls->cert, ReadPem(tls_cert_file_));
    SLUICE_ASSIGN_OR_RETURN(options.tls->key, ReadPem(tls_key_file_));
  }
  return options;
}

Command CallingServer(CLI::App& command, Token token,
                      std::function<absl::StatusOr<ExitCode>(Client& client, bool json)> call) {
  const auto flags = std::make_shared<ServerFlags>();
  flags->AddTo(command, token);
  return [flags, token, call = std::move(call)]() -> absl::StatusOr<ExitCode> {
    SLUICE_ASSIGN_OR_RETURN(Client::Options options, flags->Options());
    SLUICE_ASSIGN_OR_RETURN(Client client, Client::Create(std::move(options)));
    absl::StatusOr<ExitCode> outcome = call(client, flags->json());
    if (outcome.ok()) return outcome;
    absl::Status error = MadePrintable(outcome.status());
    if (!absl::IsUnauthenticated(error) || !absl::StrContains(error.message(), "token"))
      return error;
    return absl::UnauthenticatedError(absl::StrCat(
        error.message(), token == Token::kOrdinary
                             ? "\nGive it with --token-file or SLUICE_TOKEN."
                             : "\nGive it with --admin-token-file or SLUICE_ADMIN_TOKEN."));
  };
}

}  // namespace sluice::cli
