#ifndef SLUICE_TESTS_CORE_ENVOY_RULE_TEXT_H_
#define SLUICE_TESTS_CORE_ENVOY_RULE_TEXT_H_

#include <string>
#include <utility>

#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"
#include "core/envoy/request_mapper.h"
#include "core/envoy/rule_file.h"

namespace sluice::envoy {

// The domain "d" with these `descriptors`, which start on line 3 of "d.yaml".
inline absl::StatusOr<RuleSet> RulesOf(const std::string& descriptors) {
  SLUICE_ASSIGN_OR_RETURN(const YamlDocument document,
                          YamlDocument::Parse("domain: d\ndescriptors:\n" + descriptors, "d.yaml"));
  RuleSet rules;
  SLUICE_RETURN_IF_ERROR(ReadRuleFile(document.root(), SharedDomains::kRefuse, rules));
  return rules;
}

// From "key=value key=value", which must outlive it.
inline Descriptor Entries(absl::string_view text) {
  Descriptor descriptor;
  for (const absl::string_view entry : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    descriptor.entries.push_back({parts.first, parts.second});
  }
  return descriptor;
}

}  // namespace sluice::envoy

#endif  // SLUICE_TESTS_CORE_ENVOY_RULE_TEXT_H_
