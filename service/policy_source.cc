#include "service/policy_source.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/config/policy_file.h"
#include "core/envoy/rule_folder.h"

namespace sluice {

absl::StatusOr<std::unique_ptr<PolicySet>> LoadPolicies(const ServerOptions& options) {
  std::vector<PolicySpec> specs;
  if (!options.config.empty()) {
    SLUICE_ASSIGN_OR_RETURN(specs, LoadPolicyFile(options.config));
  }
  if (!options.limits.empty()) {
    for (const PolicySpec& spec : specs) {
      if (spec.name != kDefaultPolicy) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          Printable(options.config),
          ": it has a policy named \"default\", and so do the limit flags: remove one of them"));
    }
    specs.push_back({.name = kDefaultPolicy, .limits = options.limits});
  }
  std::shared_ptr<const envoy::RuleSet> rules;
  if (!options.envoy_config.empty()) {
    const auto shared =
        options.envoy_merge_domains ? envoy::SharedDomains::kMerge : envoy::SharedDomains::kRefuse;
    SLUICE_ASSIGN_OR_RETURN(envoy::RuleSet loaded, envoy::LoadRules(options.envoy_config, shared));
    rules = std::make_shared<envoy::RuleSet>(std::move(loaded));
    for (const std::string& notice : rules->notices) Log(LogLevel::kWarning, notice);
    for (PolicySpec& spec : rules->Policies()) specs.push_back(std::move(spec));
  }
  if (specs.empty()) {
    Log(LogLevel::kInfo,
        "no limits were given, so using --burst 2 --refill-every 10s --global-limit 100 "
        "--window 60s");
    specs.push_back({.name = kDefaultPolicy,
                     .limits = {ClientBucket(2, 10 * kSecond), ServiceWindow(100, kMinute)}});
  }
  return PolicySet::Create(specs, std::move(rules));
}

// In one line, since the log takes only so many of a kind.
void LogDroppedLimits(const std::vector<LimitName>& limits, const PolicySet& policies) {
  constexpr int64_t kMostNamed = 200;
  std::string names;
  int64_t dropped = 0;
  for (const LimitName& limit : limits) {
    if (policies.Find(limit) != nullptr || ++dropped > kMostNamed) continue;
    absl::StrAppend(&names, names.empty() ? "" : ", ", limit.ToString());
  }
  if (dropped == 0) return;
  if (dropped > kMostNamed)
    absl::StrAppend(&names, " and ", FormatCount(dropped - kMostNamed), " more");
  Log(LogLevel::kWarning, absl::StrCat("no longer in force: ", names,
                                       ". What clients have used is kept until it runs out"));
}

std::vector<std::string> PolicyFiles(const ServerOptions& options) {
  // Loading says what is wrong with a directory that cannot be listed.
  std::vector<std::string> files =
      envoy::ListRuleFolder(options.envoy_config).value_or(envoy::RuleFolder()).rule_files;
  files.push_back(options.config);
  return files;
}

}  // namespace sluice
