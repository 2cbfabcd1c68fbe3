#ifndef SLUICE_CORE_ENVOY_RULE_FOLDER_H_
#define SLUICE_CORE_ENVOY_RULE_FOLDER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/envoy/rule_file.h"
#include "core/envoy/rules.h"

namespace sluice::envoy {

// Each list is in the order of the names.
struct RuleFolder {
  std::vector<std::string> rule_files;  // Those that end in .yaml, .yml or .json, or in nothing.
  std::vector<std::string> other_files;
};

// The files in a directory and below it, or else `path` itself. Names that start with a dot, such
// as those behind a Kubernetes volume's links, are passed over.
absl::StatusOr<RuleFolder> ListRuleFolder(const std::string& path);

// The rules of a directory, which must have a rule file, or of one file.
absl::StatusOr<RuleSet> LoadRules(const std::string& path, SharedDomains shared);

}  // namespace sluice::envoy

#endif  // SLUICE_CORE_ENVOY_RULE_FOLDER_H_
