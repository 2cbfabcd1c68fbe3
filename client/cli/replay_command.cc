#include "client/cli/replay_command.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/output.h"
#include "client/cli/replay_output.h"
#include "client/replay/replay.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/config/policy_file.h"

namespace sluice::cli {
namespace {

struct ReplayFlags {
  std::vector<std::string> logs;
  std::string config;
  std::vector<std::string> policies;
  replay::JsonFields fields;
  bool json = false;
  std::string html;
};

// Those that --policy names, in the file's order, or all of them.
absl::StatusOr<std::vector<PolicySpec>> ChosenPolicies(const ReplayFlags& flags) {
  SLUICE_ASSIGN_OR_RETURN(std::vector<PolicySpec> policies, LoadPolicyFile(flags.config));
  for (const std::string& name : flags.policies) {
    const auto is_named = [&](const PolicySpec& policy) { return policy.name == name; };
    if (std::any_of(policies.begin(), policies.end(), is_named)) continue;
    return absl::NotFoundError(
        absl::StrCat("--policy: ", Printable(flags.config), " has no policy named ", Quoted(name)));
  }
  std::erase_if(policies, [&](const PolicySpec& policy) {
    return !flags.policies.empty() &&
           std::count(flags.policies.begin(), flags.policies.end(), policy.name) == 0;
  });
  return policies;
}

absl::Status CheckPaths(const ReplayFlags& flags) {
  const auto same = [](const std::string& a, const std::string& b) {
    std::error_code absent;
    return a == b || std::filesystem::equivalent(a, b, absent);
  };
  bool overwrites = same(flags.html, flags.config);
  for (auto log = flags.logs.begin(); log != flags.logs.end(); ++log) {
    overwrites |= same(flags.html, *log);
    if (std::any_of(flags.logs.begin(), log,
                    [&](const auto& other) { return same(other, *log); })) {
      return absl::InvalidArgumentError("the log " + Quoted(*log) + " is named twice");
    }
  }
  if (flags.html.empty() || !overwrites) return absl::OkStatus();
  return absl::InvalidArgumentError("--html: " + Quoted(flags.html) + " is one of the inputs");
}

std::string ProgressBar(const replay::Progress& progress) {
  constexpr int64_t kWidth = 30;
  std::string lines = FormatCount(progress.lines) + " lines";
  if (!progress.total_bytes) return lines;
  const int64_t percent = std::min<int64_t>(100, 100 * progress.bytes_read / *progress.total_bytes);
  return absl::StrFormat("[%-*s] %3d%%  %s", kWidth, std::string(percent * kWidth / 100, '='),
                         percent, lines);
}

absl::StatusOr<ExitCode> RunReplay(const ReplayFlags& flags) {
  SLUICE_RETURN_IF_ERROR(CheckPaths(flags));
  SLUICE_ASSIGN_OR_RETURN(const std::vector<PolicySpec> policies, ChosenPolicies(flags));
  const absl::StatusOr<replay::Report> report =
      replay::Replay(flags.logs, flags.fields, policies,
                     [](const replay::Progress& now) { ShowProgress(ProgressBar(now)); });
  ShowProgress("");
  if (!report.ok()) return report.status();

  if (flags.json) {
    PrintJson(ReplayJson(*report));
  } else {
    PrintReplay(*report);
  }
  WarnOfOmissions(*report);
  if (flags.html.empty()) return ExitCode::kYes;
  std::ofstream page(flags.html);
  if (page << ReplayHtml(*report) << std::flush) return ExitCode::kYes;
  return FileError("write", flags.html, errno);
}

}  // namespace

Command DeclareReplay(CLI::App& command) {
  const auto flags = std::make_shared<ReplayFlags>();
  const auto add = [&](const char* name, const char* type, auto& target, const char* help) {
    return command.add_option(name, target, help)->type_name(type);
  };
  add("LOG", "", flags->logs, "Access logs in any order, plain or gzipped. - is standard input")
      ->required();
  add("--config", "FILE", flags->config, "The policies to try")->required();
  add("--policy", "NAME", flags->policies, "Try only this policy. May be repeated")
      ->allow_extra_args(false);
  add("--time-field", "KEY", flags->fields.time, "Where a JSON line has its time (default: ts)");
  add("--client-field", "KEY", flags->fields.client,
      "Where it has its client, such as user.id (default: Caddy's address)");
  add("--cost-field", "KEY", flags->fields.cost, "Where it has its cost (default: each costs 1)");
  command.add_flag("--json", flags->json, "Print the results as JSON");
  add("--html", "FILE", flags->html, "Also write a report with charts");
  command.footer(R"(It reads the common and combined formats of nginx and Apache, and JSON Lines.
No server is needed.

Examples:
  sluice replay /var/log/nginx/access.log* --config policies.yaml --html report.html
  sluice replay api.jsonl --config policies.yaml --time-field at --client-field user.id)");
  return [flags] { return RunReplay(*flags); };
}

}  // namespace sluice::cli
