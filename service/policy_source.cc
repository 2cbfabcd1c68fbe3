#include "service/policy_source.h"

#include "absl/strings/str_cat.h"
#include "core/config/policy_file.h"
#include "core/log.h"
#include "core/status_macros.h"
#include "core/text.h"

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
  if (specs.empty()) {
    Log(LogLevel::kInfo,
        "no limits were given, so using --burst 2 --refill-every 10s --global-limit 100 "
        "--window 60s");
    specs.push_back({.name = kDefaultPolicy,
                     .limits = {ClientBucket(2, 10 * kSecond), ServiceWindow(100, kMinute)}});
  }
  return PolicySet::Create(specs);
}

std::vector<std::string> PolicyFiles(const ServerOptions& options) { return {options.config}; }

}  // namespace sluice
