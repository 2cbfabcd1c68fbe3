#include "core/store/memory/definition.h"

#include <algorithm>
#include <bit>

#include "core/store/memory/shards.h"
#include "core/store/memory/table.h"

namespace sluice {
namespace {

// As many counters as fit, without its growing, in the largest table that each shard can afford.
uint32_t OverflowSlots(const Definition& definition, int64_t bytes) {
  const size_t slot_bytes = Table::BytesPerSlot(definition.shape()) +
                            (definition.has_client_logs() ? kMaxOverflowMarks * sizeof(Mark) : 0);
  const size_t tags = std::max<size_t>(1, definition.overridden.size());
  const size_t capacity = std::bit_floor(static_cast<size_t>(bytes) / kClientShards / slot_bytes);
  return static_cast<uint32_t>(std::clamp<size_t>(capacity / 4 * 3 / tags, 1, 1 << 24));
}

}  // namespace

bool Definition::HasSameRules(const Definition& other) const {
  if (algorithm != nullptr) return algorithm->settings() == other.algorithm->settings();
  return overridden.size() == other.overridden.size() &&
         std::all_of(overridden.begin(), overridden.end(), [&](const auto& entry) {
           const Algorithm* rule = other.RuleFor(entry.first);
           return rule != nullptr && rule->settings() == entry.second->settings();
         });
}

bool Definition::has_client_logs() const {
  if (scope == Scope::kService) return false;
  if (algorithm != nullptr) return algorithm->shape() == StateShape::kLog;
  return std::any_of(overridden.begin(), overridden.end(),
                     [](const auto& entry) { return entry.second->shape() == StateShape::kLog; });
}

std::vector<Definition> DefinitionsOf(const PolicySet& policies, int64_t overflow_bytes) {
  std::vector<Definition> definitions;
  for (const Limit* limit : policies.limits()) {
    const std::string& policy = limit->policy->name();
    definitions.push_back({policy, limit->name, limit->scope, limit->algorithm});
    if (limit->overridden.empty()) continue;
    definitions.push_back({policy, limit->name, limit->scope, nullptr, limit->overridden});
  }
  const int64_t sharers = std::count_if(definitions.begin(), definitions.end(),
                                        [](const auto& d) { return d.scope == Scope::kClient; });
  for (Definition& definition : definitions) {
    if (definition.scope == Scope::kService) continue;
    definition.overflow_slots = OverflowSlots(definition, overflow_bytes / sharers);
  }
  return definitions;
}

}  // namespace sluice
