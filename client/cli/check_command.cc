#include "client/cli/check_command.h"

#include <filesystem>
#include <iostream>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/output.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/config/policy_file.h"
#include "core/config/summary.h"
#include "core/envoy/rule_folder.h"
#include "core/envoy/rule_summary.h"

namespace sluice::cli {
namespace {

constexpr size_t kOverridesShown = 20;

struct CheckFlags {
  std::string path;
  bool merge_domains = false;
  bool json = false;
};

struct Checked {
  bool is_envoy;
  Summary summary;
};

absl::StatusOr<Checked> CheckPath(const CheckFlags& flags) {
  const envoy::SharedDomains shared =
      flags.merge_domains ? envoy::SharedDomains::kMerge : envoy::SharedDomains::kRefuse;
  if (std::error_code error; std::filesystem::is_directory(flags.path, error)) {
    SLUICE_ASSIGN_OR_RETURN(const envoy::RuleSet rules, envoy::LoadRules(flags.path, shared));
    return Checked{true, envoy::Summarize(rules)};
  }
  SLUICE_ASSIGN_OR_RETURN(const std::string text, ReadFile(flags.path, kMaxPolicyFileBytes));
  SLUICE_ASSIGN_OR_RETURN(const YamlDocument document, YamlDocument::Parse(text, flags.path));
  if (envoy::IsRuleFile(document.root())) {
    envoy::RuleSet rules;
    SLUICE_RETURN_IF_ERROR(envoy::ReadRuleFile(document.root(), shared, rules));
    return Checked{true, envoy::Summarize(rules)};
  }
  SLUICE_ASSIGN_OR_RETURN(const std::vector<PolicySpec> policies, ReadPolicies(document.root()));
  return Checked{false, Summarize(policies)};
}

Json ItemsJson(const std::vector<Summary::Item>& items, const char* name_key) {
  Json list = Json::array();
  for (const Summary::Item& item : items) {
    list.push_back({{name_key, item.name}, {"description", item.meaning}});
  }
  return list;
}

Json CheckedJson(const Checked& checked) {
  Json groups = Json::array();
  for (const Summary::Group& group : checked.summary.groups) {
    Json& json = groups.emplace_back(Json{{"name", group.name}});
    json[checked.is_envoy ? "rules" : "limits"] = ItemsJson(group.limits, "name");
    if (!checked.is_envoy) json["overrides"] = ItemsJson(group.overrides, "clients");
    json["remarks"] = group.remarks;
  }
  return {{"valid", true},
          {checked.is_envoy ? "domains" : "policies", groups},
          {"notices", checked.summary.notices}};
}

void PrintGroup(const Summary::Group& group) {
  std::vector<Row> rows;
  rows.reserve(group.limits.size());
  for (const Summary::Item& limit : group.limits)
    rows.push_back({"  " + limit.name, limit.meaning});
  PrintTable(rows);
  for (const std::string& remark : group.remarks) std::cout << "  " << remark << '\n';
  for (size_t i = 0; i < group.overrides.size() && i < kOverridesShown; ++i) {
    const Summary::Item& item = group.overrides[i];
    std::cout << Printable(absl::StrCat("  for ", item.name, ": ", item.meaning)) << '\n';
  }
  if (group.overrides.size() > kOverridesShown) {
    std::cout << "  and so on, for " << FormatCount(static_cast<int64_t>(group.overrides.size()))
              << " overrides in all\n";
  }
}

void PrintChecked(const std::string& path, const Checked& checked) {
  std::cout << Printable(path) << " is valid.\n";
  for (const Summary::Group& group : checked.summary.groups) {
    std::cout << (checked.is_envoy ? "\nEnvoy domain " : "\nPolicy ") << Printable(group.name)
              << '\n';
    PrintGroup(group);
  }
  if (!checked.summary.notices.empty()) std::cout << '\n';
  for (const std::string& notice : checked.summary.notices) std::cout << "Note: " << notice << '\n';
}

absl::StatusOr<ExitCode> RunCheck(const CheckFlags& flags) {
  const absl::StatusOr<Checked> checked = CheckPath(flags);
  if (checked.ok()) {
    flags.json ? PrintJson(CheckedJson(*checked)) : PrintChecked(flags.path, *checked);
    return ExitCode::kYes;
  }
  // A file that cannot be read is neither good nor bad.
  if (!absl::IsInvalidArgument(checked.status())) return checked.status();
  const std::string error(checked.status().message());
  if (flags.json) {
    PrintJson({{"valid", false}, {"error", error}});
  } else {
    std::cerr << error << '\n';
  }
  return ExitCode::kNo;
}

}  // namespace

Command DeclareCheck(CLI::App& command) {
  const auto flags = std::make_shared<CheckFlags>();
  command.add_option("PATH", flags->path, "A policy file, or a file or directory of Envoy rules")
      ->required();
  command.add_flag("--envoy-merge-domains", flags->merge_domains,
                   "Join the rules of files that have the same domain");
  command.add_flag("--json", flags->json, "Print one JSON object");
  command.footer("Exits with 0 if it is valid, 1 if it is not, and 2 if it cannot be read.");
  return [flags] { return RunCheck(*flags); };
}

}  // namespace sluice::cli
