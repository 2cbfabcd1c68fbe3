#ifndef SLUICE_CORE_ENVOY_RULE_SUMMARY_H_
#define SLUICE_CORE_ENVOY_RULE_SUMMARY_H_

#include "core/config/summary.h"
#include "core/envoy/rules.h"

namespace sluice::envoy {

// A group for each domain, and in it a limit for each rule, named by its path.
Summary Summarize(const RuleSet& rules);

}  // namespace sluice::envoy

#endif  // SLUICE_CORE_ENVOY_RULE_SUMMARY_H_
