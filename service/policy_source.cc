#include "service/policy_source.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/config/policy_file.h"
#include "core/envoy/rule_folder.h"

namespace sluice {

absl::StatusOr<LoadedPolicies> LoadPolicies(const ServerOptions& options) {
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
  std::optional<envoy::RuleSet> rules;
  if (!options.envoy_config.empty()) {
    const auto shared =
        options.envoy_merge_domains ? envoy::SharedDomains::kMerge : envoy::SharedDomains::kRefuse;
    SLUICE_ASSIGN_OR_RETURN(rules, envoy::LoadRules(options.envoy_config, shared));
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
  return LoadedPolicies{std::move(specs), std::move(rules)};
}

std::vector<std::string> PolicyFiles(const ServerOptions& options) {
  // Loading says what is wrong with a directory that cannot be listed.
  std::vector<std::string> files =
      envoy::ListRuleFolder(options.envoy_config).value_or(envoy::RuleFolder()).rule_files;
  files.push_back(options.config);
  return files;
}

}  // namespace sluice
