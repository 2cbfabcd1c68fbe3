#ifndef SLUICE_CLIENT_CLI_FLAGS_H_
#define SLUICE_CLIENT_CLI_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "CLI/CLI.hpp"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "sluice/client.h"

namespace sluice::cli {

// Reports an error as CLI11 expects, by throwing.
template <typename Value>
Value FlagValue(const std::string& flag, absl::StatusOr<Value> parsed) {
  if (!parsed.ok()) throw CLI::ValidationError(flag, std::string{parsed.status().message()});
  return *std::move(parsed);
}

// Declares a flag whose text `parse` turns into an absl::StatusOr of what `target` holds.
template <typename Target, typename Parse>
CLI::Option* AddParsedFlag(CLI::App& command, const std::string& name, const std::string& type,
                           Target& target, Parse parse, const std::string& help) {
  const auto store = [name, &target, parse](const std::string& text) {
    target = FlagValue(name.substr(name.find(',') + 1), parse(text));
  };
  return command.add_option_function<std::string>(name, store, help)->type_name(type);
}

absl::StatusOr<int64_t> ParseInteger(absl::string_view text);
absl::StatusOr<Client::Duration> ParseSpan(absl::string_view text);
// Seconds since 1970.
absl::StatusOr<Client::Time> ParseTime(absl::string_view text);
// POLICY=CLIENT or POLICY:COST=CLIENT. The client comes last because it may hold any character.
absl::StatusOr<Client::Charge> ParseCharge(absl::string_view text);

void AddPolicyFlag(CLI::App& command, std::string& policy);
// CLIENT and --policy.
void AddClientFlags(CLI::App& command, std::string& client, std::string& policy);
void AddTimeFlag(CLI::App& command, std::optional<Client::Time>& time);
// Those above, and the rest of a request.
void AddRequestFlags(CLI::App& command, Client::Request& request);

}  // namespace sluice::cli

#endif  // SLUICE_CLIENT_CLI_FLAGS_H_
