#ifndef SLUICE_CORE_ENVOY_RULE_FILE_H_
#define SLUICE_CORE_ENVOY_RULE_FILE_H_

#include "absl/status/status.h"
#include "core/config/yaml.h"
#include "core/envoy/rules.h"

namespace sluice::envoy {

// What it means when two files name one domain.
enum class SharedDomains { kRefuse, kMerge };

// Whether a document is meant as one of envoyproxy/ratelimit's rule files, good or bad.
bool IsRuleFile(const YamlNode& root);

// Adds one file's rules. An error gives the file, the line, the setting and the mend, and leaves
// `rules` unfit for use.
absl::Status ReadRuleFile(const YamlNode& root, SharedDomains shared, RuleSet& rules);

}  // namespace sluice::envoy

#endif  // SLUICE_CORE_ENVOY_RULE_FILE_H_
