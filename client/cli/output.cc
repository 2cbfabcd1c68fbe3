#include "client/cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/text.h"
#include "core/units.h"

namespace sluice::cli {
namespace {

Json SecondsJson(Client::Duration duration) {
  if (duration.count() % kSecond == 0) return duration.count() / kSecond;
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

absl::Status MadePrintable(const absl::Status& error) {
  return {error.code(), Printable(error.message())};
}

std::string JsonText(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void PrintJson(const Json& json) { std::cout << JsonText(json) << '\n'; }

void ShowProgress(const std::string& line) {
  if (isatty(STDERR_FILENO) != 0) std::cerr << "\r\x1b[K" + line;
}

void PrintTable(const std::vector<Row>& rows) {
  std::vector<int> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], static_cast<int>(Printable(row[i]).size()));
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&line, "%-*s  ", widths[i], Printable(row[i]));
    }
    std::cout << absl::StripTrailingAsciiWhitespace(line) << '\n';
  }
}

Json DecisionJson(const Client::Decision& decision) {
  Json json = {{"allowed", decision.allowed},
               {"retry_after", SecondsJson(decision.retry_after)},
               {"remaining", decision.remaining},
               {"limit", decision.limit},
               {"exceeds_capacity", decision.exceeds_capacity},
               {"degraded", decision.degraded},
               {"limits", Json::array()}};
  for (const Client::Limit& limit : decision.limits) {
    json["limits"].push_back({{"policy", limit.policy},
                              {"name", limit.name},
                              {"capacity", limit.capacity},
                              {"remaining", limit.remaining},
                              {"retry_after", SecondsJson(limit.retry_after)},
                              {"reset_after", SecondsJson(limit.reset_after)},
                              {"shadow", limit.shadow}});
    if (limit.rate) json["limits"].back()["rate"] = *limit.rate;
  }
  return json;
}

void PrintLimits(const std::vector<Client::Limit>& limits) {
  if (limits.empty()) return;
  std::vector<Row> rows = {{"POLICY", "LIMIT", "REMAINING", "RETRY AFTER", "RESET AFTER"}};
  for (const Client::Limit& limit : limits) {
    rows.push_back({limit.policy, limit.name + (limit.shadow ? " (shadow)" : ""),
                    FormatCount(limit.remaining) + " of " + FormatCount(limit.capacity),
                    FormatDuration(limit.retry_after.count()),
                    FormatDuration(limit.reset_after.count()),
                    limit.rate ? absl::StrCat("rate ", *limit.rate) : ""});
  }
  PrintTable(rows);
}

}  // namespace sluice::cli
