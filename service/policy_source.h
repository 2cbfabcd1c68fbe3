#ifndef SLUICE_SERVICE_POLICY_SOURCE_H_
#define SLUICE_SERVICE_POLICY_SOURCE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/policy/policy.h"
#include "service/options.h"

namespace sluice {

// The policies that the flags and the files give, as the files are now.
absl::StatusOr<std::unique_ptr<PolicySet>> LoadPolicies(const ServerOptions& options);

// Warns of those of `limits` that `policies` lack.
void LogDroppedLimits(const std::vector<LimitName>& limits, const PolicySet& policies);

// The files that those come from.
std::vector<std::string> PolicyFiles(const ServerOptions& options);

}  // namespace sluice

#endif  // SLUICE_SERVICE_POLICY_SOURCE_H_
