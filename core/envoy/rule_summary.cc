#include "core/envoy/rule_summary.h"

#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace sluice::envoy {
namespace {

std::string DescribeRule(const Rule& rule) {
  std::string text = "unlimited";
  if (rule.unit != nullptr) {
    text = absl::StrReplaceAll(DescribeLimit(rule.limit), {{"each client", "each value"},
                                                           {"the whole service", "all together"}});
    if (rule.quota_mode) text += "; a quota";
  }
  if (!rule.name.empty()) absl::StrAppend(&text, "; named ", rule.name);
  if (!rule.replaces.empty()) {
    absl::StrAppend(&text, "; replaces ", absl::StrJoin(rule.replaces, ", "));
  }
  return text;
}

}  // namespace

Summary Summarize(const RuleSet& rules) {
  Summary summary{.notices = rules.notices};
  for (const std::unique_ptr<Domain>& domain : rules.domains()) {
    Summary::Group& group = summary.groups.emplace_back();
    group.name = domain->name;
    const size_t path_start = DomainPath(domain->name).size() + 1;
    for (const Rule* rule : domain->rules) {
      group.limits.push_back({rule->policy.substr(path_start), DescribeRule(*rule)});
    }
    if (domain->rules.empty()) group.remarks.emplace_back("only limits sent in requests apply");
  }
  return summary;
}

}  // namespace sluice::envoy
