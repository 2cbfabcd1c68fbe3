#include "client/cli/reset_command.h"

#include <iostream>
#include <memory>

#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice::cli {
namespace {

absl::StatusOr<ExitCode> RunReset(const Client::Charge& whom, Client& client, bool json) {
  SLUICE_RETURN_IF_ERROR(client.Reset(whom.client, whom.policy));
  if (json) {
    PrintJson(Json::object());
  } else {
    std::cout << "reset " << Quoted(whom.client) << '\n';
  }
  return ExitCode::kYes;
}

}  // namespace

Command DeclareReset(CLI::App& command) {
  const auto whom = std::make_shared<Client::Charge>();
  AddClientFlags(command, whom->client, whom->policy);
  command.footer(
      "For a policy with no per-client limit, the client \"\" resets the service-wide ones.");
  return CallingServer(command, Token::kAdmin,
                       [whom](Client& client, bool json) { return RunReset(*whom, client, json); });
}

}  // namespace sluice::cli
