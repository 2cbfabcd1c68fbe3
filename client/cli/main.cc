#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/synchronization/mutex.h"
#include "client/cli/adjust_command.h"
#include "client/cli/allow_command.h"
#include "client/cli/backup_command.h"
#include "client/cli/bench_command.h"
#include "client/cli/check_command.h"
#include "client/cli/command.h"
#include "client/cli/replay_command.h"
#include "client/cli/reset_command.h"
#include "client/cli/retry_after_command.h"
#include "client/cli/status_command.h"

namespace sluice::cli {
namespace {

struct Listing {
  const char* name;
  Command (*declare)(CLI::App& subcommand);
  const char* summary;
};

// In the order of the help.
const std::initializer_list<Listing> kCommands = {
    {"allow", DeclareAllow, "Ask for a request to be let through, and record it if it is"},
    {"retry-after", DeclareRetryAfter, "Print the seconds until a request would be let through"},
    {"adjust", DeclareAdjust, "Settle a cost that is known only afterwards"},
    {"reset", DeclareReset, "Make a client as new"},
    {"status", DeclareStatus, "Show a server's policies, counts and most refused clients"},
    {"backup", DeclareBackup, "Copy a running server's disk store to a file"},
    {"check", DeclareCheck, "Validate a policy file or Envoy rule files, offline"},
    {"replay", DeclareReplay, "Run an access log through policies, offline"},
    {"bench", DeclareBench, "Load a server, and report its rate and latency"},
};

ExitCode Fail(absl::string_view message) {
  std::cerr << "sluice: " << message << '\n';
  return ExitCode::kError;
}

// `sluice --server X allow a` means `sluice allow --server X a`.
void MoveCommandFirst(const CLI::App& app, int argc, char** argv) {
  const std::vector<const CLI::App*> commands = app.get_subcommands(nullptr);
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const auto is_named = [&](const CLI::App* command) { return command->get_name() == word; };
    const auto takes_value = [&](const CLI::App* command) {
      const CLI::Option* option = command->get_option_no_throw(word);
      return option != nullptr && option->get_items_expected_min() > 0;
    };
    if (std::any_of(commands.begin(), commands.end(), is_named))
      std::rotate(argv + 1, argv + i, argv + i + 1);
    if (!word.starts_with("--")) return;
    if (std::any_of(commands.begin(), commands.end(), takes_value)) ++i;
  }
}

ExitCode Main(int argc, char** argv) {
  CLI::App app("The command-line client of Sluice, a rate-limiting service.", "sluice");
  app.set_version_flag("--version", "sluice " SLUICE_VERSION);
  app.require_subcommand(0, 1);
  Command chosen;
  for (const Listing& listing : kCommands) {
    CLI::App* subcommand = app.add_subcommand(listing.name, listing.summary);
    subcommand->callback([&chosen, command = listing.declare(*subcommand)] { chosen = command; });
  }
  app.footer("Run `sluice COMMAND --help` for a command's options.");

  MoveCommandFirst(app, argc, argv);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitCode::kYes;
  } catch (const CLI::ParseError& error) {
    return Fail(std::string(error.what()) + "\nRun with --help for the usage.");
  }
  if (!chosen) {
    std::cerr << app.help();
    return ExitCode::kError;
  }

  const absl::StatusOr<ExitCode> outcome = chosen();
  if (!outcome.ok()) return Fail(outcome.status().message());
  return std::cout.flush() ? *outcome : Fail("cannot write to standard output");
}

}  // namespace
}  // namespace sluice::cli

int main(int argc, char** argv) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // gRPC would log what the program already reports.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  return static_cast<int>(sluice::cli::Main(argc, argv));
}
