#include "core/config/summary.h"

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/policy/address.h"
#include "core/policy/policy.h"

namespace sluice {
namespace {

constexpr size_t kClientsNamed = 3;

Summary::Item SummarizeOverride(const OverrideSpec& spec) {
  const size_t named = std::min(spec.clients.size(), kClientsNamed);
  std::string clients = absl::StrJoin(absl::MakeSpan(spec.clients.data(), named), ", ");
  if (const auto more = static_cast<int64_t>(spec.clients.size() - named); more > 0) {
    absl::StrAppend(&clients, " and ", FormatCount(more), " more");
  }
  std::vector<std::string> changes;
  changes.reserve(spec.changes.size());
  for (const auto& [limit, settings] : spec.changes) {
    changes.push_back(absl::StrCat(
        limit, " is ", settings ? MakeAlgorithm(*settings).value()->Describe() : "unlimited"));
  }
  return {clients, absl::StrJoin(changes, "; ")};
}

Summary::Group SummarizePolicy(const PolicySpec& policy) {
  Summary::Group group{.name = policy.name};
  for (const LimitSpec& limit : policy.limits)
    group.limits.push_back({limit.name, DescribeLimit(limit)});
  for (const OverrideSpec& spec : policy.overrides) {
    group.overrides.push_back(SummarizeOverride(spec));
  }
  if (policy.ip_prefix) {
    group.remarks.push_back(absl::StrCat("a client is an IPv4 /", policy.ip_prefix->v4,
                                         " or an IPv6 /", policy.ip_prefix->v6));
  }
  if (policy.on_store_error != OnStoreError::kFail) {
    const bool allows = policy.on_store_error == OnStoreError::kAllow;
    group.remarks.push_back(
        absl::StrCat("if a shared store fails, requests are ", allows ? "allowed" : "refused"));
  }
  return group;
}

// Explains the first entry of `clients` that does not do what it seems to.
std::optional<std::string> FirstDoubtfulClient(const PolicySpec& policy) {
  absl::flat_hash_set<std::string> earlier;
  for (const OverrideSpec& spec : policy.overrides) {
    std::vector<std::string> keys;
    for (const std::string& client : spec.clients) {
      const std::optional<Network> range = Network::ParseRange(client);
      if (!policy.ip_prefix && range && absl::StrContains(client, '/')) {
        return absl::StrCat(Quoted(client), " is only a name; add ip_prefix to make it a range");
      }
      keys.push_back(policy.ip_prefix ? std::string{range->bytes()} : client);
      bool covered = earlier.contains(keys.back());
      if (policy.ip_prefix) {
        for (int bits = range->is_v4() ? Network::kV4Offset : 0; bits < range->bits(); ++bits) {
          covered |= earlier.contains(range->Prefix(bits).bytes());
        }
      }
      if (covered) return absl::StrCat(Quoted(client), " is in an earlier override, which wins");
    }
    earlier.insert(keys.begin(), keys.end());
  }
  return std::nullopt;
}

}  // namespace

Summary Summarize(const std::vector<PolicySpec>& policies) {
  Summary summary;
  for (const PolicySpec& policy : policies) {
    summary.groups.push_back(SummarizePolicy(policy));
    if (const std::optional<std::string> doubt = FirstDoubtfulClient(policy)) {
      summary.notices.push_back(absl::StrCat("policy ", Quoted(policy.name), ": ", *doubt));
    }
  }
  return summary;
}

std::string DescribeLimit(const LimitSpec& limit) {
  return Limit{.scope = limit.scope,
               .shadow = limit.shadow,
               .algorithm = MakeAlgorithm(limit.settings).value()}
      .Describe();
}

}  // namespace sluice
