#ifndef SLUICE_SERVICE_POLICY_SOURCE_H_
#define SLUICE_SERVICE_POLICY_SOURCE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/envoy/rules.h"
#include "core/policy/spec.h"
#include "service/options.h"

namespace sluice {

struct LoadedPolicies {
  std::vector<PolicySpec> specs;  // Those of Envoy's rules included.
  std::optional<envoy::RuleSet> envoy_rules;
};

// The policies that the flags and the files give, as the files are now.
absl::StatusOr<LoadedPolicies> LoadPolicies(const ServerOptions& options);

// The files that those come from.
std::vector<std::string> PolicyFiles(const ServerOptions& options);

}  // namespace sluice

#endif  // SLUICE_SERVICE_POLICY_SOURCE_H_
