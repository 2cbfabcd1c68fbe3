// Reads the YAML that docs/policies.md describes.

#ifndef SLUICE_CORE_CONFIG_POLICY_FILE_H_
#define SLUICE_CORE_CONFIG_POLICY_FILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/config/yaml.h"
#include "core/policy/spec.h"

namespace sluice {

// Starts the name of each policy that stands for one of Envoy's rules, and of no other.
inline constexpr char kEnvoyPolicyPrefix[] = "envoy:";

// The file's policies, of which there is at least one, in its order. PolicySet::Create accepts
// them. An error gives the file, the line, the setting and the mend.
absl::StatusOr<std::vector<PolicySpec>> ParsePolicyFile(absl::string_view text,
                                                        absl::string_view file_name);
absl::StatusOr<std::vector<PolicySpec>> LoadPolicyFile(const std::string& path);
absl::StatusOr<std::vector<PolicySpec>> ReadPolicies(const YamlNode& root);

}  // namespace sluice

#endif  // SLUICE_CORE_CONFIG_POLICY_FILE_H_
