#include "tests/core/conformance/simulated_store.h"

#include <arpa/inet.h>

#include <algorithm>
#include <utility>

#include "absl/numeric/int128.h"
#include "tests/core/conformance/dice.h"

namespace sluice::testing {
namespace {

// An IPv4 address or range as its leading bits, such as "00001010" for 10.0.0.0/8.
std::string BitsOf(absl::string_view range) {
  const size_t slash = range.find('/');
  const uint32_t address = ntohl(inet_addr(std::string(range.substr(0, slash)).c_str()));
  const int length = slash == range.npos ? 32 : std::stoi(std::string(range.substr(slash + 1)));
  std::string bits;
  for (int i = 0; i < length; ++i) bits += (address >> (31 - i) & 1) != 0 ? '1' : '0';
  return bits;
}

struct Listing {
  const OverrideSpec* entry = nullptr;
  size_t bits = 0;  // Of its narrowest range that holds the client.
};

Listing FirstListing(const PolicySpec& policy, const std::string& client) {
  Listing listing;
  for (const OverrideSpec& entry : policy.overrides) {
    for (const std::string& listed : entry.clients) {
      if (!policy.ip_prefix && listed == client) listing.entry = &entry;
      if (policy.ip_prefix && client.starts_with(BitsOf(listed))) {
        listing = {&entry, std::max(listing.bits, BitsOf(listed).size())};
      }
    }
    if (listing.entry != nullptr) break;
  }
  return listing;
}

std::string ClientOf(const PolicySpec& policy, absl::string_view caller) {
  if (!policy.ip_prefix) return std::string(caller);
  const std::string bits = BitsOf(caller);
  return bits.substr(0, std::max<size_t>(policy.ip_prefix->v4, FirstListing(policy, bits).bits));
}

// Every client that a limit could have under any overrides.
std::vector<std::string> PossibleClients(const PolicySpec& policy, const LimitSpec& limit) {
  if (limit.scope == Scope::kService) return {""};
  if (!policy.ip_prefix) return {std::begin(kClients), std::end(kClients)};
  std::vector<std::string> ranges(std::size(kRanges));
  std::transform(std::begin(kRanges), std::end(kRanges), ranges.begin(), BitsOf);
  return ranges;
}

std::optional<Settings> SettingsOf(const PolicySpec& policy, const LimitSpec& limit,
                                   const std::string& client) {
  if (const OverrideSpec* entry = FirstListing(policy, client).entry) {
    for (const OverrideSpec::Change& change : entry->changes) {
      if (change.limit == limit.name) return change.settings;
    }
  }
  return limit.settings;
}

// Whether what is used comes back at the same pace under both, whatever their capacities.
bool RunOutAlike(const Settings& a, const Settings& b) {
  if (a.algorithm != b.algorithm) return false;
  if (a.algorithm != AlgorithmKind::kTokenBucket) {
    return a.window == b.window && a.aligned == b.aligned;
  }
  return absl::int128(a.limit) * b.window == absl::int128(b.limit) * a.window;
}

}  // namespace

void SimulatedStore::Reload(const std::vector<PolicySpec>& policies, Micros now) {
  policies_ = policies;
  std::map<Name, Epoch> before = std::exchange(epochs_, {});
  for (const PolicySpec& policy : policies) {
    for (const LimitSpec& limit : policy.limits) {
      for (const std::string& client : PossibleClients(policy, limit)) {
        const std::optional<Settings> settings = SettingsOf(policy, limit, client);
        if (!settings) continue;
        const Name name = {policy.name, limit.name, client};
        const bool goes_on = before.contains(name) && RunOutAlike(before[name].settings, *settings);
        epochs_[name] = {*settings, goes_on ? before[name].since : now};
      }
    }
  }
}

const PolicySpec& SimulatedStore::policy(absl::string_view name) const {
  return *std::find_if(policies_.begin(), policies_.end(),
                       [&](const PolicySpec& policy) { return policy.name == name; });
}

std::optional<SimulatedStore::Counter> SimulatedStore::Read(const PolicySpec& policy,
                                                            const LimitSpec& limit,
                                                            absl::string_view caller, Micros now,
                                                            Micros latest) {
  const std::string client = ClientOf(policy, caller);
  const std::optional<Settings> settings = SettingsOf(policy, limit, client);
  if (!settings) return std::nullopt;
  const Name name = {policy.name, limit.name, limit.scope == Scope::kClient ? client : ""};
  std::shared_ptr<Simulation>& kept = counters_[{name, settings->algorithm}];
  if (kept == nullptr || (kept->settings() != *settings && kept->HasRunOut(now))) {
    return Counter{&kept, Simulation::Of(*settings)};
  }
  if (kept->settings() != *settings) {
    kept->CarryOver(*settings,
                    RunOutAlike(kept->settings(), *settings) ? latest : epochs_.at(name).since);
  }
  return Counter{&kept, kept};
}

}  // namespace sluice::testing
