#include "core/config/policy_file.h"

#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/config/spelling.h"
#include "core/config/written_settings.h"
#include "core/policy/address.h"
#include "core/policy/policy.h"

namespace sluice {
namespace {

constexpr size_t kMaxNameBytes = 256;
constexpr size_t kMaxLimitsInPolicy = 64;

// The entries of a map that must have some, since an empty one is most likely unfinished.
absl::StatusOr<std::vector<YamlNode::Entry>> NamedEntries(const YamlNode& parent,
                                                          absl::string_view key,
                                                          absl::string_view example) {
  SLUICE_ASSIGN_OR_RETURN(const YamlNode node, parent.Require(key, example));
  SLUICE_ASSIGN_OR_RETURN(auto entries, node.AsMap(absl::StrCat(key, " by name, as in ", example)));
  if (entries.empty()) return node.Error(absl::StrCat("there are none; add one, as in ", example));
  for (const YamlNode::Entry& entry : entries) {
    if (entry.key.text().empty() || entry.key.text().size() > kMaxNameBytes) {
      return entry.key.Unexpected(absl::StrCat("a name of 1 to ", kMaxNameBytes, " bytes"));
    }
  }
  return entries;
}

absl::Status ReadPrefixLength(const YamlNode& node, absl::string_view family, int most, int& bits) {
  const std::optional<YamlNode> value = node.Find(family);
  if (!value) return absl::OkStatus();
  const absl::StatusOr<int64_t> count = value->AsCount();
  if (!count.ok() || *count > most) {
    return value->Unexpected(absl::StrCat("a number of bits from 0 to ", most));
  }
  bits = static_cast<int>(*count);
  return absl::OkStatus();
}

class PolicyReader {
 public:
  absl::StatusOr<PolicySpec> Read(const YamlNode& name, const YamlNode& node) && {
    if (absl::StartsWith(name.text(), kEnvoyPolicyPrefix)) {
      return node.Error(absl::StrCat("names that start with \"", kEnvoyPolicyPrefix,
                                     "\" are kept for Envoy's rules; choose another"));
    }
    policy_.name = std::string{name.text()};
    SLUICE_RETURN_IF_ERROR(node.CheckKeys({"limits", "overrides", "ip_prefix", "on_store_error"}));
    SLUICE_RETURN_IF_ERROR(ReadOptions(node));
    SLUICE_ASSIGN_OR_RETURN(
        const auto limits,
        NamedEntries(node, "limits", "{client: {algorithm: token_bucket, limit: 10, window: 1s}}"));
    for (const YamlNode::Entry& limit : limits) {
      SLUICE_RETURN_IF_ERROR(ReadLimit(limit.key.text(), limit.value));
    }
    if (const std::optional<YamlNode> overrides = node.Find("overrides")) {
      SLUICE_ASSIGN_OR_RETURN(const auto items,
                              overrides->AsList("a list, each item starting `- clients:`"));
      for (const YamlNode& item : items) SLUICE_RETURN_IF_ERROR(ReadOverride(item));
    }
    // The checks above give better messages, but the engine has the last word.
    if (const auto built = PolicySet::Create({policy_}); !built.ok()) {
      return node.Error(built.status().message());
    }
    return std::move(policy_);
  }

 private:
  struct WrittenLimit {
    WrittenSettings settings;
    Scope scope;
  };

  absl::Status ReadOptions(const YamlNode& node) {
    if (const std::optional<YamlNode> prefix = node.Find("ip_prefix")) {
      SLUICE_RETURN_IF_ERROR(prefix->CheckKeys({"v4", "v6"}));
      IpPrefix& bits = policy_.ip_prefix.emplace();
      SLUICE_RETURN_IF_ERROR(ReadPrefixLength(*prefix, "v4", 32, bits.v4));
      SLUICE_RETURN_IF_ERROR(ReadPrefixLength(*prefix, "v6", 128, bits.v6));
    }
    if (const std::optional<YamlNode> answer = node.Find("on_store_error")) {
      SLUICE_ASSIGN_OR_RETURN(const size_t choice, answer->AsChoice({"fail", "allow", "refuse"}));
      policy_.on_store_error = static_cast<OnStoreError>(choice);
    }
    return absl::OkStatus();
  }

  absl::Status ReadLimit(absl::string_view name, const YamlNode& node) {
    if (policy_.limits.size() == kMaxLimitsInPolicy) {
      return node.Error(absl::StrCat("a policy may have ", kMaxLimitsInPolicy, " limits at most"));
    }
    LimitSpec& limit = policy_.limits.emplace_back();
    limit.name = std::string{name};
    WrittenSettings written;
    SLUICE_ASSIGN_OR_RETURN(limit.settings, written.Read(node));
    if (const std::optional<YamlNode> per = node.Find("per")) {
      SLUICE_ASSIGN_OR_RETURN(const size_t choice, per->AsChoice({"client", "service"}));
      limit.scope = static_cast<Scope>(choice);
    }
    if (const std::optional<YamlNode> shadow = node.Find("shadow")) {
      SLUICE_ASSIGN_OR_RETURN(limit.shadow, shadow->AsBool());
    }
    written_.emplace(name, WrittenLimit{written, limit.scope});
    return absl::OkStatus();
  }

  absl::Status ReadOverride(const YamlNode& node) {
    SLUICE_RETURN_IF_ERROR(node.CheckKeys({"clients", "limits"}));
    OverrideSpec& spec = policy_.overrides.emplace_back();
    SLUICE_ASSIGN_OR_RETURN(const YamlNode list, node.Require("clients", "[partner-7]"));
    SLUICE_ASSIGN_OR_RETURN(const auto clients, list.AsList("a list, as in [partner-7]"));
    if (clients.empty()) return list.Error("there are none; add a client or remove the override");
    for (const YamlNode& client : clients) {
      SLUICE_RETURN_IF_ERROR(CheckClient(client));
      spec.clients.emplace_back(client.text());
    }
    SLUICE_ASSIGN_OR_RETURN(const auto changes,
                            NamedEntries(node, "limits", "{client: {burst: 50}}"));
    for (const YamlNode::Entry& change : changes) {
      SLUICE_ASSIGN_OR_RETURN(const auto settings, ReadChange(change.key, change.value));
      spec.changes.push_back({std::string{change.key.text()}, settings});
    }
    return absl::OkStatus();
  }

  absl::Status CheckClient(const YamlNode& node) const {
    SLUICE_ASSIGN_OR_RETURN(const absl::string_view client, node.AsText("a client's name"));
    if (client.size() > kMaxClientBytes) {
      return node.Error(absl::StrCat("a client's name may have ", FormatCount(kMaxClientBytes),
                                     " bytes at most"));
    }
    if (policy_.ip_prefix && !Network::ParseRange(client)) {
      return node.Unexpected("an address or a range such as 10.0.0.0/8, because of ip_prefix");
    }
    return absl::OkStatus();
  }

  // The settings that an override gives a limit, or none for `unlimited`.
  absl::StatusOr<std::optional<Settings>> ReadChange(const YamlNode& name,
                                                     const YamlNode& node) const {
    const auto limit = written_.find(name.text());
    if (limit == written_.end()) {
      std::vector<absl::string_view> names;
      names.reserve(policy_.limits.size());
      for (const LimitSpec& known : policy_.limits) names.emplace_back(known.name);
      return name.Error(absl::StrCat("the policy has no limit ", Quoted(name.text()), "; ",
                                     SuggestSpelling(name.text(), names)));
    }
    if (absl::EqualsIgnoreCase(node.text(), "unlimited")) return std::optional<Settings>();
    SLUICE_ASSIGN_OR_RETURN(const auto entries, node.AsMap("`unlimited` or a map of settings"));
    if (entries.empty()) return node.Error("nothing is changed; add a setting or say `unlimited`");
    if (limit->second.scope == Scope::kService) {
      return node.Error("all clients share this limit, so an override can only say `unlimited`");
    }
    for (const absl::string_view key : {"per", "shadow"}) {
      if (const std::optional<YamlNode> fixed = node.Find(key)) {
        return fixed->Error("an override cannot change this; set it on the limit itself");
      }
    }
    WrittenSettings written = limit->second.settings;
    SLUICE_ASSIGN_OR_RETURN(const Settings settings, written.Read(node));
    return std::optional(settings);
  }

  PolicySpec policy_;
  absl::flat_hash_map<absl::string_view, WrittenLimit> written_;
};

}  // namespace

absl::StatusOr<std::vector<PolicySpec>> ReadPolicies(const YamlNode& root) {
  if (root.is_null()) return root.Error("the file has no policies; start it with `policies:`");
  if (const std::optional<YamlNode> domain = root.Find("domain")) {
    return domain->Error("this looks like one of Envoy's rule files; give it to --envoy-config");
  }
  SLUICE_RETURN_IF_ERROR(root.CheckKeys({"policies"}));
  SLUICE_ASSIGN_OR_RETURN(const auto entries,
                          NamedEntries(root, "policies", "{default: {limits: ...}}"));
  std::vector<PolicySpec> policies;
  policies.reserve(entries.size());
  for (const YamlNode::Entry& entry : entries) {
    SLUICE_ASSIGN_OR_RETURN(policies.emplace_back(), PolicyReader().Read(entry.key, entry.value));
  }
  return policies;
}

absl::StatusOr<std::vector<PolicySpec>> ParsePolicyFile(absl::string_view text,
                                                        absl::string_view file_name) {
  SLUICE_ASSIGN_OR_RETURN(const YamlDocument document, YamlDocument::Parse(text, file_name));
  return ReadPolicies(document.root());
}

absl::StatusOr<std::vector<PolicySpec>> LoadPolicyFile(const std::string& path) {
  SLUICE_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxPolicyFileBytes));
  return ParsePolicyFile(text, path);
}

}  // namespace sluice
