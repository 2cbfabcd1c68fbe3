#ifndef SLUICE_CLIENT_CLI_RETRY_AFTER_COMMAND_H_
#define SLUICE_CLIENT_CLI_RETRY_AFTER_COMMAND_H_

#include "client/cli/command.h"

namespace sluice::cli {

Command DeclareRetryAfter(CLI::App& command);

}  // namespace sluice::cli

#endif  // SLUICE_CLIENT_CLI_RETRY_AFTER_COMMAND_H_
