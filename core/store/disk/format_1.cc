#include "core/store/disk/format_1.h"

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/store/disk/format_1_log.h"
#include "core/store/override_tag.h"

namespace sluice {
namespace {

using format_1::Definition;

// The old counters take three times the memory of the new while they are read. So the log is read
// up to this many times, for a part of them each time.
constexpr uint64_t kMaxPasses = 8;

uint64_t OldShardOf(uint64_t fingerprint) {
  const uint64_t u = fingerprint >> 44;
  return ((u << 30) + 354 * u * ((1 << 20) - u)) * 448 >> 50;
}

// The old key has a fingerprint's low bits. Its shard rises with the top 9, by more than a half for
// each step of theirs, so it narrows them down to one value or two neighbours.
CounterKey NewKeyOf(uint64_t old_key, uint64_t tag) {
  const uint64_t shard = old_key >> format_1::kShardShift;
  uint64_t fingerprint = (old_key ^ tag) % CounterKey::kUncertainty;
  if (OldShardOf(fingerprint) < shard) {
    for (uint64_t step = CounterKey::kUncertainty << 8; step >= CounterKey::kUncertainty;
         step /= 2) {
      if (OldShardOf(fingerprint + step) < shard) fingerprint += step;
    }
    fingerprint += CounterKey::kUncertainty;
  }
  return {fingerprint, OldShardOf(fingerprint + CounterKey::kUncertainty) == shard};
}

// Moves the counters of the old definitions into the tables, where each has no tag.
class Migration {
 public:
  Migration(const FingerprintKey& key, const PolicySet& policies, TableFiller& tables)
      : tables_(tables) {
    for (const auto& policy : policies.policies()) {
      if (!policy->ip_prefix()) continue;
      for (const auto& [client, entry] : policy->overrides()) {
        if (policy->ClientOf(Network::FromBytes(client), nullptr).bits() >= entry.bits) continue;
        narrow_ranges_[{policy->name(), OverrideTag(client)}] = Fingerprint(key, client);
      }
    }
  }

  // A limit's own definition comes before its overrides', so a client that has a counter in both
  // keeps the override's. That is the one that it was using.
  void Add(const Definition& definition, Micros latest) {
    const LimitName limit = LimitName::Of(definition.scope, definition.policy, definition.limit);
    for (const auto& [old_key, counter] : definition.counters) {
      const Algorithm& rule = *definition.rules.at(counter.tag);
      if (rule.IsFresh(counter.state, latest)) continue;
      tables_.Apply(limit, rule, KeyOf(limit, old_key, counter.tag), counter.state, /*whole=*/true);
      tables_.KeepNearCap();
    }
  }

 private:
  CounterKey KeyOf(const LimitName& limit, uint64_t old_key, uint64_t tag) const {
    if (limit.scope == Scope::kService) return {};
    const auto narrow = narrow_ranges_.find(std::pair(limit.policy, tag));
    return narrow != narrow_ranges_.end() ? CounterKey{narrow->second} : NewKeyOf(old_key, tag);
  }

  TableFiller& tables_;
  // The fingerprints of the ranges that are now clients, by policy and tag.
  absl::flat_hash_map<std::pair<absl::string_view, uint64_t>, uint64_t> narrow_ranges_;
};

}  // namespace

absl::Status ReadFormat1(ReadableDirectory& directory, const Manifest& manifest,
                         const PolicySet& policies, TableFiller& tables) {
  Migration migration(manifest.key, policies, tables);
  const uint64_t passes = std::min(kMaxPasses, 1 + (manifest.end_log - manifest.first_log) / 4);
  for (uint64_t pass = 0; pass < passes; ++pass) {
    SLUICE_ASSIGN_OR_RETURN(const format_1::Contents contents,
                            format_1::ReadLog(directory, manifest, pass, passes));
    tables.Advance(contents.latest);
    for (const Definition& definition : contents.definitions) {
      migration.Add(definition, contents.latest);
      if (!definition.overflowed || pass > 0) continue;
      const LimitName limit = LimitName::Of(definition.scope, definition.policy, definition.limit);
      Log(LogLevel::kWarning, absl::StrCat("dropping the overflow counters of ", limit.ToString(),
                                           ": the clients that shared them start afresh"));
    }
  }
  return absl::OkStatus();
}

}  // namespace sluice
