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

// A policy with a service-wide limit keeps all its counters in one group, so that its requests take
// one script call. Under the others a client's group is always the same, so that charging it under
// several of those is one call too. A range that is narrower than `ip_prefix` goes with its prefix.
Place PlaceOf(const Check& check, const SettingsHistory& history, const Keyspace& keyspace) {
  const Limit& limit = *check.limit;
  const Policy& policy = *limit.policy;
  Place place = {.id = {check.algorithm->kind(), limit.id},
                 .since = history.ChangedAt(limit, check.client)};
  uint64_t prefix = 0;
  if (limit.scope == Scope::kClient) {
    prefix = place.id.client = Fingerprint(keyspace.secret, check.client);
    if (policy.ip_prefix() && policy.override_count() > 0) {
      const Network wider = policy.ClientOf(Network::FromBytes(check.client), nullptr);
      prefix = Fingerprint(keyspace.secret, wider.bytes());
    }
    if (const std::optional<uint64_t> tag = TagOf(check)) {
      place.old_id = {place.id.algorithm, limit.id ^ *tag, prefix};
    }
  }
  if (keyspace.groups > 1) {
    place.group = (policy.has_service_limit() ? StableId(policy.name()) : prefix) % keyspace.groups;
  }
  return place;
}

}  // namespace sluice::redis
