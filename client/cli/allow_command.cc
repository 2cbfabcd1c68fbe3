#include "client/cli/allow_command.h"

#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice::cli {
namespace {

struct AllowFlags {
  Client::Request request;
  bool wait = false;
  std::optional<Client::Duration> max_wait;
};

std::string Verdict(const Client::Decision& decision) {
  if (decision.degraded && decision.limit.empty()) {
    return absl::StrCat(decision.allowed ? "allowed" : "refused",
                        " by on_store_error: the server's store has failed");
  }
  if (decision.allowed) {
    return absl::StrCat("allowed, ", FormatCount(decision.remaining), " remaining");
  }
  return absl::StrCat("refused by limit ", Quoted(decision.limit), ": ",
                      decision.exceeds_capacity
                          ? "the cost exceeds its capacity"
                          : "retry after " + FormatDuration(decision.retry_after.count()));
}

absl::StatusOr<ExitCode> RunAllow(const AllowFlags& flags, Client& client, bool json) {
  SLUICE_ASSIGN_OR_RETURN(
      const Client::Decision decision,
      flags.wait || flags.max_wait
          ? client.WaitUntilAllowed(flags.request, flags.max_wait.value_or(Client::Duration::max()))
          : client.Allow(flags.request));
  if (json) {
    PrintJson(DecisionJson(decision));
  } else {
    std::cout << Verdict(decision) << '\n';
    PrintLimits(decision.limits);
  }
  return decision.allowed ? ExitCode::kYes : ExitCode::kNo;
}

}  // namespace

Command DeclareAllow(CLI::App& command) {
  const auto flags = std::make_shared<AllowFlags>();
  AddRequestFlags(command, flags->request);
  command.add_flag("--wait", flags->wait, "Sleep until the request is let through");
  AddParsedFlag(command, "--max-wait", "DURATION", flags->max_wait, ParseSpan,
                "As --wait, but give up if it would take longer than this");
  command.footer(R"(Exits with 0 if allowed, 1 if refused and 2 on an error.

Examples:
  sluice allow ana && ./send-mail
  sluice allow example.com --policy crawl --wait
  sluice allow ana --also tokens:1200=ana --also tenant=acme --detail)");
  return CallingServer(command, Token::kOrdinary, [flags](Client& client, bool json) {
    return RunAllow(*flags, client, json);
  });
}

}  // namespace sluice::cli
