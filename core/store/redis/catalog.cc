#include "core/store/redis/catalog.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/store/fingerprint.h"

namespace sluice::redis {
namespace {

// The names of policies and limits are the operator's own, so their hash needs no secret.
uint64_t HashOfName(absl::string_view name) { return Fingerprint({}, name); }

}  // namespace

StoredSettings StoredSettings::Of(const Settings& settings) {
  if (settings.algorithm != AlgorithmKind::kTokenBucket) {
    return {settings.aligned ? 1 : 0, settings.window};
  }
  const int64_t divisor = std::gcd(settings.limit, settings.window);
  return {settings.limit / divisor, settings.window / divisor};
}

Catalog::Catalog(const PolicySet& policies, const Catalog* previous, Micros now)
    : entries_(policies.limits().size()) {
  const auto enter = [&](uint64_t id, const Algorithm& algorithm) {
    SettingsEpoch& tenure = tenures_[id] = {StoredSettings::Of(algorithm.settings()), now};
    if (previous == nullptr || !previous->tenures_.contains(id)) return;
    const SettingsEpoch& before = previous->tenures_.at(id);
    if (before.numbers == tenure.numbers) tenure.since = before.since;
  };
  for (const auto& policy : policies.policies()) {
    const std::vector<Limit>& limits = policy->limits();
    const bool service_wide = std::any_of(limits.begin(), limits.end(), [](const Limit& limit) {
      return limit.scope == Scope::kService;
    });
    for (const Limit& limit : limits) {
      Entry& entry = entries_[limit.index];
      entry.id = HashOfName(absl::StrCat(static_cast<int>(limit.scope), " ", policy->name().size(),
                                         " ", policy->name(), limit.name));
      if (service_wide) entry.home = HashOfName(policy->name());
      enter(entry.id, *limit.algorithm);
      for (const auto& [tag, algorithm] : limit.overridden) enter(entry.id ^ tag, *algorithm);
    }
  }
}

// A client's group is the same under every policy without a home, so that charging one client
// under several of those is still one call.
Place Catalog::PlaceOf(const Check& check, const Keyspace& keyspace) const {
  const Entry& entry = entries_[check.limit->index];
  const bool per_client = check.limit->scope == Scope::kClient;
  const CounterId id = {check.algorithm->settings().algorithm, entry.id ^ check.tag,
                        per_client ? Fingerprint(keyspace.secret, check.client) : 0};
  return {entry.home.value_or(id.client) % keyspace.groups, id, tenures_.at(id.limit).since};
}

}  // namespace sluice::redis
