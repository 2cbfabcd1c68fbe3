#include "client/cli/retry_after_command.h"

#include <iostream>
#include <memory>

#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice::cli {
namespace {

absl::StatusOr<ExitCode> RunRetryAfter(const Client::Request& request, Client& client, bool json) {
  SLUICE_ASSIGN_OR_RETURN(const Client::Decision decision, client.RetryAfter(request));
  if (json) {
    Json reply = DecisionJson(decision);
    reply.erase("allowed");
    PrintJson(reply);
    return ExitCode::kYes;
  }
  std::cout << FormatSeconds(decision.retry_after.count()) << '\n';
  PrintLimits(decision.limits);
  if (decision.exceeds_capacity) {
    std::cerr << "sluice: the cost exceeds the capacity of limit " << Quoted(decision.limit)
              << '\n';
  }
  return ExitCode::kYes;
}

}  // namespace

Command DeclareRetryAfter(CLI::App& command) {
  const auto request = std::make_shared<Client::Request>();
  AddRequestFlags(command, *request);
  command.footer("Example:\n  sleep \"$(sluice retry-after ana)\"");
  return CallingServer(command, Token::kOrdinary, [request](Client& client, bool json) {
    return RunRetryAfter(*request, client, json);
  });
}

}  // namespace sluice::cli
