#ifndef SLUICE_TESTS_INTEGRATION_CLI_RUN_SLUICE_H_
#define SLUICE_TESTS_INTEGRATION_CLI_RUN_SLUICE_H_

#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/server_process.h"

namespace sluice::testing {

// Runs the CLI against `server`, with a timeout that a slow machine does not reach.
inline Finished RunSluice(const std::string& server, std::vector<std::string> arguments,
                          std::vector<std::string> environment = {}) {
  arguments.insert(arguments.begin(), Program("sluice"));
  environment.push_back("SLUICE_SERVER=" + server);
  environment.emplace_back("SLUICE_TIMEOUT=30s");
  return RunToEnd(arguments, environment);
}

// The exit code and all of the output, such as "0 allowed, 1 remaining\n".
inline std::string Transcript(const Finished& finished) {
  return std::to_string(finished.exit_code) + " " + finished.out + finished.err;
}

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_INTEGRATION_CLI_RUN_SLUICE_H_
