#include "client/cli/status_command.h"

#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/units.h"

namespace sluice::cli {
namespace {

Json PolicyJson(const v1::PolicySummary& policy) {
  Json limits = Json::array();
  for (const v1::LimitSummary& limit : policy.limits()) {
    limits.push_back({{"name", limit.name()},
                      {"description", limit.description()},
                      {"shadow", limit.shadow()},
                      {"refused", limit.refused()}});
  }
  return {{"name", policy.name()},
          {"allowed", policy.allowed()},
          {"refused", policy.refused()},
          {"overrides", policy.overrides()},
          {"limits", limits}};
}

Json StatusJson(const v1::GetStatusResponse& status) {
  const v1::StoreSummary& store = status.store();
  Json json = {{"version", status.version()},
               {"uptime", status.uptime().seconds()},
               {"reloads", status.reloads()},
               {"failed_reloads", status.failed_reloads()},
               {"store",
                {{"kind", store.kind()},
                 {"ready", store.ready()},
                 {"problem", store.problem()},
                 {"clients", store.clients()},
                 {"memory_bytes", store.memory_bytes()},
                 {"max_memory_bytes", store.max_memory_bytes()},
                 {"disk_bytes", store.disk_bytes()},
                 {"overflows", store.overflows()},
                 {"largest_forgotten_share", store.largest_forgotten_share()},
                 {"errors", store.errors()}}},
               {"policies", Json::array()},
               {"most_refused", Json::array()}};
  for (const v1::PolicySummary& policy : status.policies()) {
    json["policies"].push_back(PolicyJson(policy));
  }
  for (const v1::RefusedClient& refused : status.most_refused()) {
    json["most_refused"].push_back({{"client", refused.client()},
                                    {"policy", refused.policy()},
                                    {"refusals", refused.refusals()}});
  }
  return json;
}

std::vector<Row> ServerRows(const v1::GetStatusResponse& status) {
  const v1::StoreSummary& store = status.store();
  std::vector<Row> rows = {
      {"Server", absl::StrCat("sluiced ", status.version(), ", up ",
                              FormatDuration(status.uptime().seconds() * kSecond))},
      {"Store", absl::StrCat(store.kind(), store.ready() ? ", ready" : ", NOT READY")}};
  const auto add_if = [&](bool shown, const char* label, const std::string& value) {
    if (shown) rows.push_back({label, value});
  };
  add_if(!store.problem().empty(), "Problem", std::string(store.problem()));
  add_if(store.errors() > 0, "Store errors", FormatCount(store.errors()));
  add_if(store.max_memory_bytes() > 0, "Counters", FormatCount(store.clients()));
  add_if(store.max_memory_bytes() > 0, "Memory",
         FormatBytes(store.memory_bytes()) + " of " + FormatBytes(store.max_memory_bytes()));
  add_if(store.overflows() > 0, "Forgotten",
         absl::StrCat(FormatCount(store.overflows()), " counters, which had used at most ",
                      FormatShare(store.largest_forgotten_share()), " of their limit"));
  add_if(store.disk_bytes() > 0, "Disk", FormatBytes(store.disk_bytes()));
  add_if(status.reloads() + status.failed_reloads() > 0, "Reloads",
         absl::StrCat(status.reloads(), " applied, ", status.failed_reloads(), " rejected"));
  return rows;
}

std::vector<Row> PolicyRows(const v1::GetStatusResponse& status) {
  std::vector<Row> rows = {{"POLICY / LIMIT", "ALLOWED", "REFUSED"}};
  for (const v1::PolicySummary& policy : status.policies()) {
    rows.push_back({std::string(policy.name()), FormatCount(policy.allowed()),
                    FormatCount(policy.refused()),
                    policy.overrides() > 0 ? "overrides: " + FormatCount(policy.overrides()) : ""});
    for (const v1::LimitSummary& limit : policy.limits()) {
      rows.push_back({absl::StrCat("  ", limit.name()), "", FormatCount(limit.refused()),
                      std::string(limit.description())});
    }
  }
  return rows;
}

std::vector<Row> MostRefusedRows(const v1::GetStatusResponse& status) {
  std::vector<Row> rows = {{"REFUSALS", "POLICY", "CLIENT"}};
  for (const v1::RefusedClient& refused : status.most_refused()) {
    rows.push_back({FormatCount(refused.refusals()), std::string(refused.policy()),
                    std::string(refused.client())});
  }
  return rows;
}

absl::StatusOr<ExitCode> RunStatus(Client& client, bool json) {
  SLUICE_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client.GetStatus());
  if (json) {
    PrintJson(StatusJson(status));
    return ExitCode::kYes;
  }
  PrintTable(ServerRows(status));
  std::cout << '\n';
  PrintTable(PolicyRows(status));
  if (!status.most_refused().empty()) {
    std::cout << '\n';
    PrintTable(MostRefusedRows(status));
  }
  return ExitCode::kYes;
}

}  // namespace

Command DeclareStatus(CLI::App& command) {
  return CallingServer(command, Token::kAdmin, RunStatus);
}

}  // namespace sluice::cli
