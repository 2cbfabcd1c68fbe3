#include "core/store/redis/placement.h"

#include "core/base/fingerprint.h"
#include "core/store/override_tag.h"

namespace sluice::redis {
namespace {

// The tag of the override that changes the check's limit, if one does.
std::optional<uint64_t> TagOf(const Check& check) {
  const Policy& policy = *check.limit->policy;
  const auto changes_limit = [&](const Policy::Override* entry) {
    return entry != nullptr &&
           entry->algorithms[check.limit->index] != check.limit->algorithm.get();
  };
  if (!policy.ip_prefix()) {
    if (!changes_limit(policy.FindOverride(check.client))) return std::nullopt;
    return OverrideTag(check.client);
  }
  const Network client = Network::FromBytes(check.client);
  const Policy::Override* entry = policy.FindOverride(client);
  if (!changes_limit(entry)) return std::nullopt;
  return OverrideTag(client.Prefix(entry->bits).bytes());
}

}  // namespace

uint64_t PrefixFingerprint(const Policy& policy, absl::string_view client,
                           const FingerprintKey& key) {
  if (!policy.ip_prefix()) return Fingerprint(key, client);
  return Fingerprint(key, policy.ClientOf(Network::FromBytes(client), nullptr).bytes());
}

const Policy* UnplacedPolicy(const Check& check, const Keyspace& keyspace) {
  const Policy* policy = check.limit->policy;
  const bool is_known = !keyspace.is_cluster || check.limit->scope != Scope::kClient ||
                        keyspace.placements.contains(StableId(policy->name()));
  return is_known ? nullptr : policy;
}

size_t GroupOf(const LimitName& limit, uint64_t prefix_fingerprint, const Keyspace& keyspace) {
  if (!keyspace.is_cluster) return 0;
  const uint64_t policy = StableId(limit.policy);
  const bool is_spread =
      limit.scope == Scope::kClient && keyspace.placements.at(policy) == Placement::kSpread;
  return (is_spread ? prefix_fingerprint : policy) % kGroups;
}

Place PlaceOf(const Check& check, const SettingsHistory& history, const Keyspace& keyspace) {
  const Limit& limit = *check.limit;
  const Policy& policy = *limit.policy;
  Place place = {.id = {check.algorithm->kind(), limit.id},
                 .since = history.ChangedAt(limit, check.client)};
  uint64_t prefix = 0;
  if (limit.scope == Scope::kClient) {
    prefix = place.id.client = Fingerprint(keyspace.secret, check.client);
    if (policy.ip_prefix() && policy.override_count() > 0) {
      prefix = PrefixFingerprint(policy, check.client, keyspace.secret);
    }
    if (const std::optional<uint64_t> tag = TagOf(check)) {
      place.old_id = {place.id.algorithm, limit.id ^ *tag, prefix};
    }
  }
  place.group = GroupOf(limit.full_name(), prefix, keyspace);
  return place;
}

}  // namespace sluice::redis
