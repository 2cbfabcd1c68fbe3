// The rules of envoyproxy/ratelimit: for each domain, a tree that a descriptor's entries walk down.
// A rule that counts stands for a policy with one limit, whose client is the values that its path
// leaves open.

#ifndef SLUICE_CORE_ENVOY_RULES_H_
#define SLUICE_CORE_ENVOY_RULES_H_

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/envoy/path.h"
#include "core/envoy/unit.h"
#include "core/envoy/wildcards.h"
#include "core/policy/spec.h"

namespace sluice::envoy {

struct Rule {
  std::string policy;
  const Unit* unit = nullptr;  // Null if the rule is `unlimited`.
  LimitSpec limit;
  std::string name;
  std::vector<std::string> replaces;
  bool quota_mode = false;
};

// One `descriptors` item, or the top of a domain.
class RuleNode {
 public:
  // Null if there is already a child with this key and value. An empty value stands for any.
  RuleNode* AddChild(const Entry& entry);

  // The child for an entry: that of its value, else the first wildcard that fits, else that of its
  // key alone. Null if there is none.
  const RuleNode* Child(const Entry& entry) const;

  std::optional<Rule> rule;
  // Whether each value that leads here has counters of its own.
  bool counts_each_value = false;

 private:
  struct Children {
    absl::flat_hash_map<std::string, std::unique_ptr<RuleNode>> by_value;
    Wildcards wildcards;
  };

  absl::flat_hash_map<std::string, Children> by_key_;
};

struct Domain {
  explicit Domain(absl::string_view domain_name);

  // The rule on the node that the last entry reaches, or null. Adds to `client` the entries that
  // tell its counters apart.
  const Rule* Match(absl::Span<const Entry> entries, std::string& client) const;

  std::string name;
  RuleNode root;
  std::vector<const Rule*> rules;  // In the order of the files.
  // What a limit that comes in a request is counted under, in the order of kUnits. The request
  // brings the number, so that no number of different ones adds a policy.
  std::array<Rule, kUnits.size()> request_rules;
};

// Immutable, and so thread-safe, once it is loaded.
class RuleSet {
 public:
  // Null if there is no such domain.
  const Domain* Find(absl::string_view domain) const;
  // Adds the domain if it is new.
  Domain& Open(absl::string_view domain);

  const std::vector<std::unique_ptr<Domain>>& domains() const { return domains_; }

  // The policies that the limiter must have for these rules.
  std::vector<PolicySpec> Policies() const;

  // What the files say that has no effect, or may surprise, each with its place.
  std::vector<std::string> notices;
  size_t descriptor_count = 0;

 private:
  std::vector<std::unique_ptr<Domain>> domains_;
  absl::flat_hash_map<absl::string_view, Domain*> by_name_;
};

// The limit of a rule that names no algorithm: a window on the Unix epoch's grid.
LimitSpec AlignedWindow(int64_t requests, const Unit& unit);

}  // namespace sluice::envoy

#endif  // SLUICE_CORE_ENVOY_RULES_H_
