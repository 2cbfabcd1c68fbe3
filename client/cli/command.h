// What every command of the `sluice` program is: a function that declares its flags on its
// subcommand, and returns what to run once they are parsed. main.cc lists the commands.

#ifndef SLUICE_CLIENT_CLI_COMMAND_H_
#define SLUICE_CLIENT_CLI_COMMAND_H_

#include <functional>

#include "CLI/CLI.hpp"
#include "absl/status/statusor.h"

namespace sluice::cli {

enum class ExitCode {
  kYes = 0,    // Allowed, valid, or done.
  kNo = 1,     // Refused, or invalid.
  kError = 2,  // There is no answer.
};

// Owns the values that the command's flags are parsed into. An error is printed as it is on
// standard error, and the program exits with kError.
using Command = std::function<absl::StatusOr<ExitCode>()>;

}  // namespace sluice::cli

#endif  // SLUICE_CLIENT_CLI_COMMAND_H_
