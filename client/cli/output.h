#ifndef SLUICE_CLIENT_CLI_OUTPUT_H_
#define SLUICE_CLIENT_CLI_OUTPUT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "nlohmann/json.hpp"
#include "sluice/client.h"

namespace sluice::cli {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

// An error from a server, made safe for a terminal.
absl::Status MadePrintable(const absl::Status& error);

std::string JsonText(const Json& json);

// On one line of standard output.
void PrintJson(const Json& json);

// Replaces the last such line, if standard error is a terminal. An empty one clears it.
void ShowProgress(const std::string& line);

// In aligned columns, with every cell made safe for a terminal.
void PrintTable(const std::vector<Row>& rows);

// With the API's field names, and waits as numbers of seconds.
Json DecisionJson(const Client::Decision& decision);

// Prints nothing if there are none.
void PrintLimits(const std::vector<Client::Limit>& limits);

}  // namespace sluice::cli

#endif  // SLUICE_CLIENT_CLI_OUTPUT_H_
