#include "client/cli/flags.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/units.h"

namespace sluice::cli {
namespace {

absl::Status Expected(absl::string_view form, absl::string_view text) {
  return absl::InvalidArgumentError(absl::StrCat("expected ", form, ", not ", Quoted(text)));
}

}  // namespace

absl::StatusOr<int64_t> ParseInteger(absl::string_view text) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number))
    return Expected("a whole number of at most 18 digits", text);
  return number;
}

absl::StatusOr<Client::Duration> ParseSpan(absl::string_view text) {
  SLUICE_ASSIGN_OR_RETURN(const Micros span, ParseDuration(text));
  return Client::Duration(span);
}

absl::StatusOr<Client::Time> ParseTime(absl::string_view text) {
  const absl::StatusOr<Micros> time = ParseDuration(text);
  if (!time.ok() || *time > kLatestTime) {
    return Expected("seconds since 1970, to the microsecond and up to the year 2150", text);
  }
  return Client::Time(Client::Duration(*time));
}

absl::StatusOr<Client::Charge> ParseCharge(absl::string_view text) {
  const size_t equals = text.find('=');
  if (equals == absl::string_view::npos) {
    return Expected("POLICY=CLIENT or POLICY:COST=CLIENT", text);
  }
  const absl::string_view head = text.substr(0, equals);
  const size_t colon = head.rfind(':');
  Client::Charge charge = {.client = std::string{text.substr(equals + 1)},
                           .policy = std::string{head.substr(0, colon)}};
  if (colon != absl::string_view::npos) {
    SLUICE_ASSIGN_OR_RETURN(charge.cost, ParseInteger(head.substr(colon + 1)));
  }
  return charge;
}

void AddPolicyFlag(CLI::App& command, std::string& policy) {
  command.add_option("--policy", policy, "Which policy applies (default: default)")
      ->type_name("NAME");
}

void AddClientFlags(CLI::App& command, std::string& client, std::string& policy) {
  command.add_option("CLIENT", client, "Whose limits: a user, a key or an address")->required();
  AddPolicyFlag(command, policy);
}

void AddTimeFlag(CLI::App& command, std::optional<Client::Time>& time) {
  AddParsedFlag(command, "--time", "SECONDS", time, ParseTime,
                "When it happens, for a server with --clock caller");
}

void AddRequestFlags(CLI::App& command, Client::Request& request) {
  AddClientFlags(command, request.client, request.policy);
  AddParsedFlag(command, "--cost", "N", request.cost, ParseInteger,
                "How much the request spends (default: 1)");
  const auto store_charges = [&request](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      request.also.push_back(FlagValue("--also", ParseCharge(text)));
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--also", store_charges, "Another charge, decided with this one as a whole; repeatable")
      ->type_name("POLICY[:COST]=CLIENT")
      ->allow_extra_args(false);
  AddTimeFlag(command, request.time);
  command.add_flag("--detail", request.detail, "Describe each limit");
}

}  // namespace sluice::cli
