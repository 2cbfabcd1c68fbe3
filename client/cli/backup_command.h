#ifndef SLUICE_CLIENT_CLI_BACKUP_COMMAND_H_
#define SLUICE_CLIENT_CLI_BACKUP_COMMAND_H_

#include "client/cli/command.h"

namespace sluice::cli {

Command DeclareBackup(CLI::App& command);

}  // namespace sluice::cli

#endif  // SLUICE_CLIENT_CLI_BACKUP_COMMAND_H_
