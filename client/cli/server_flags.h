#ifndef SLUICE_CLIENT_CLI_SERVER_FLAGS_H_
#define SLUICE_CLIENT_CLI_SERVER_FLAGS_H_

#include <chrono>
#include <functional>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "sluice/client.h"

namespace sluice::cli {

// Which token a command prefers, when it is given both.
enum class Token { kOrdinary, kAdmin };

// The flags of every command that calls a server.
class ServerFlags {
 public:
  void AddTo(CLI::App& command, Token token);

  // Reads the credentials from their files, or from the environment.
  absl::StatusOr<Client::Options> Options() const;
  bool json() const { return json_; }

 private:
  absl::StatusOr<std::string> ReadToken() const;

  Client::Options options_ = {.timeout = std::chrono::seconds(3)};
  Token token_ = Token::kOrdinary;
  std::string token_file_;
  std::string admin_token_file_;
  bool tls_ = false;
  std::string tls_ca_file_;
  std::string tls_cert_file_;
  std::string tls_key_file_;
  std::string tls_server_name_;
  bool json_ = false;
};

// Adds those flags to `command`, and makes a Command that gives `call` a client of that server.
Command CallingServer(CLI::App& command, Token token,
                      std::function<absl::StatusOr<ExitCode>(Client& client, bool json)> call);

}  // namespace sluice::cli

#endif  // SLUICE_CLIENT_CLI_SERVER_FLAGS_H_
