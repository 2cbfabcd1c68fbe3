#include "core/envoy/rules.h"

#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace sluice::envoy {

RuleNode* RuleNode::AddChild(const Entry& entry) {
  Children& children = by_key_[entry.key];
  std::unique_ptr<RuleNode>& child = children.by_value[entry.value];
  if (child != nullptr) return nullptr;
  if (absl::StrContains(entry.value, '*')) children.wildcards.Add(entry.value);
  child = std::make_unique<RuleNode>();
  return child.get();
}

const RuleNode* RuleNode::Child(const Entry& entry) const {
  const auto children = by_key_.find(entry.key);
  if (children == by_key_.end()) return nullptr;
  const auto& by_value = children->second.by_value;
  auto child = entry.value.empty() ? by_value.end() : by_value.find(entry.value);
  if (child == by_value.end()) {
    const std::string* pattern = children->second.wildcards.FirstMatch(entry.value);
    child = pattern != nullptr ? by_value.find(*pattern) : by_value.find("");
  }
  return child == by_value.end() ? nullptr : child->second.get();
}

Domain::Domain(absl::string_view domain_name) : name(domain_name) {
  for (size_t i = 0; i < kUnits.size(); ++i) {
    // No rule's path has an empty step.
    request_rules[i].policy = absl::StrCat(DomainPath(name), "||requested-per-", kUnits[i].name);
    request_rules[i].unit = &kUnits[i];
    request_rules[i].limit = AlignedWindow(UINT32_MAX, kUnits[i]);
  }
}

const Rule* Domain::Match(absl::Span<const Entry> entries, std::string& client) const {
  const RuleNode* node = &root;
  for (const Entry& entry : entries) {
    node = node->Child(entry);
    if (node == nullptr) return nullptr;
    if (node->counts_each_value) AppendToPath(entry, client);
  }
  return node->rule ? &*node->rule : nullptr;
}

const Domain* RuleSet::Find(absl::string_view domain) const {
  const auto found = by_name_.find(domain);
  return found == by_name_.end() ? nullptr : found->second;
}

Domain& RuleSet::Open(absl::string_view domain) {
  if (const auto found = by_name_.find(domain); found != by_name_.end()) return *found->second;
  Domain& added = *domains_.emplace_back(std::make_unique<Domain>(domain));
  by_name_.emplace(added.name, &added);
  return added;
}

std::vector<PolicySpec> RuleSet::Policies() const {
  std::vector<PolicySpec> policies;
  const auto add = [&policies](const Rule& rule) {
    if (rule.unit != nullptr) policies.push_back({.name = rule.policy, .limits = {rule.limit}});
  };
  for (const std::unique_ptr<Domain>& domain : domains_) {
    for (const Rule* rule : domain->rules) add(*rule);
    for (const Rule& rule : domain->request_rules) {
      policies.push_back({.name = rule.policy, .limits = {rule.limit}, .implicit = true});
    }
  }
  return policies;
}

LimitSpec AlignedWindow(int64_t requests, const Unit& unit) {
  return {.name = "requests",
          .settings = {.algorithm = AlgorithmKind::kFixedWindow,
                       .limit = requests,
                       .window = unit.length,
                       .aligned = true}};
}

}  // namespace sluice::envoy
