#ifndef SLUICE_CORE_STORE_MEMORY_DEFINITION_H_
#define SLUICE_CORE_STORE_MEMORY_DEFINITION_H_

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "core/algorithms/algorithm.h"
#include "core/policy/policy.h"

namespace sluice {

// What one set of counters belongs to, and the rules that give its states their meaning. A limit
// has one set for its own settings and, if overrides change them, one for those clients.
struct Definition {
  std::string policy;
  std::string limit;
  Scope scope = Scope::kClient;
  // Either the limit's own rule, or else a rule for each override.
  AlgorithmPtr algorithm;
  absl::flat_hash_map<OverrideTag, AlgorithmPtr> overridden;
  // Overflow counters in each shard. Changing it would part clients from their shared counters.
  uint32_t overflow_slots = 1;

  // State carries over between definitions whose identities are equal.
  using Identity = std::tuple<absl::string_view, absl::string_view, Scope, bool>;
  Identity identity() const { return {policy, limit, scope, algorithm == nullptr}; }

  // Null if the tag is unknown.
  const Algorithm* RuleFor(OverrideTag tag) const {
    if (tag == kNoOverride) return algorithm.get();
    const auto found = overridden.find(tag);
    return found == overridden.end() ? nullptr : found->second.get();
  }
  bool HasSameRules(const Definition& other) const;
  // The shape of its tables, and whether its clients really keep logs.
  StateShape shape() const { return algorithm != nullptr ? algorithm->shape() : StateShape::kLog; }
  bool has_client_logs() const;
};

// A shared counter's log is coarsened to stay within this many marks.
inline constexpr size_t kMaxOverflowMarks = 16;

// For each limit in order: its own definition, and then its overrides' if it has any. Their
// overflow counters together take at most `overflow_bytes`, but have one slot a shard at least.
std::vector<Definition> DefinitionsOf(const PolicySet& policies, int64_t overflow_bytes);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_DEFINITION_H_
