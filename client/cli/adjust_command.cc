#include "client/cli/adjust_command.h"

#include <iostream>
#include <memory>

#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice::cli {
namespace {

absl::StatusOr<ExitCode> RunAdjust(const Client::Adjustment& adjustment, Client& client,
                                   bool json) {
  SLUICE_ASSIGN_OR_RETURN(const int64_t remaining, client.Adjust(adjustment));
  if (json) {
    PrintJson({{"remaining", remaining}});
  } else {
    std::cout << FormatCount(remaining) << " remaining\n";
  }
  return ExitCode::kYes;
}

}  // namespace

Command DeclareAdjust(CLI::App& command) {
  const auto adjustment = std::make_shared<Client::Adjustment>();
  AddClientFlags(command, adjustment->client, adjustment->policy);
  AddParsedFlag(command, "--amount,AMOUNT", "N", adjustment->amount, ParseInteger,
                "Positive spends, even past the limit; negative gives back")
      ->required();
  AddTimeFlag(command, adjustment->time);
  command.footer("Examples:\n  sluice adjust ana 350 --policy tokens\n  sluice adjust ana -1");
  return CallingServer(command, Token::kOrdinary, [adjustment](Client& client, bool json) {
    return RunAdjust(*adjustment, client, json);
  });
}

}  // namespace sluice::cli
