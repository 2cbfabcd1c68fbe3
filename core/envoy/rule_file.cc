#include "core/envoy/rule_file.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/algorithms/fixed_window.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/config/written_settings.h"

namespace sluice::envoy {
namespace {

constexpr size_t kMaxDescriptorItems = 100'000;
constexpr size_t kMaxPathBytes = 2048;

constexpr absl::string_view kTopKeys[] = {"domain", "descriptors"};
constexpr absl::string_view kDescriptorKeys[] = {
    "key",        "value",           "rate_limit",      "descriptors",     "shadow_mode",
    "quota_mode", "share_threshold", "detailed_metric", "value_to_metric", "metadata"};
constexpr absl::string_view kRateLimitKeys[] = {"unit", "requests_per_unit", "unlimited", "name",
                                                "replaces"};
// What Sluice adds to `rate_limit`.
constexpr absl::string_view kAlgorithmKeys[] = {"algorithm", "burst"};

bool IsAmong(absl::string_view key, YamlNode::Words keys) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

// In these files a key with no value is the same as no key.
std::optional<YamlNode> Given(const YamlNode& map, absl::string_view key) {
  const std::optional<YamlNode> value = map.Find(key);
  return value && !value->is_null() ? value : std::nullopt;
}

absl::StatusOr<bool> Flag(const YamlNode& map, absl::string_view key) {
  const std::optional<YamlNode> value = Given(map, key);
  return value ? value->AsBool() : false;
}

absl::StatusOr<absl::string_view> OptionalText(const YamlNode& map, absl::string_view key) {
  const std::optional<YamlNode> value = Given(map, key);
  if (!value) return absl::string_view();
  if (!value->is_scalar()) return value->Unexpected("text");
  return value->text();
}

absl::StatusOr<absl::string_view> RequiredText(const YamlNode& map, absl::string_view key,
                                               absl::string_view example) {
  SLUICE_ASSIGN_OR_RETURN(const YamlNode value, map.Require(key, example));
  return value.AsText(absl::StrCat("a name such as ", example));
}

absl::StatusOr<std::vector<YamlNode>> OptionalList(const YamlNode& map, absl::string_view key,
                                                   absl::string_view first_key) {
  const std::optional<YamlNode> list = Given(map, key);
  if (!list) return std::vector<YamlNode>();
  return list->AsList(absl::StrCat("a list, each item starting `- ", first_key, ":`"));
}

absl::StatusOr<const Unit*> ReadUnit(const YamlNode& rate_limit) {
  std::array<absl::string_view, kUnits.size()> names;
  for (size_t i = 0; i < kUnits.size(); ++i) names[i] = kUnits[i].name;
  SLUICE_ASSIGN_OR_RETURN(const YamlNode unit, rate_limit.Require("unit", "minute"));
  SLUICE_ASSIGN_OR_RETURN(const size_t choice, unit.AsChoice(names));
  return &kUnits[choice];
}

// `settings` come as those of an aligned window, which is what a rule is unless it says otherwise.
absl::Status ChooseAlgorithm(const YamlNode& rate_limit, Settings& settings) {
  const AlgorithmEntry* algorithm = &kFixedWindowEntry;
  if (const std::optional<YamlNode> name = rate_limit.Find("algorithm")) {
    SLUICE_ASSIGN_OR_RETURN(algorithm, ReadAlgorithm(*name));
  }
  GivenSettings given = {
      .limit = settings.limit, .window = settings.window, .aligned = algorithm->Takes("aligned")};
  if (const std::optional<YamlNode> burst = rate_limit.Find("burst")) {
    if (!algorithm->Takes("burst")) {
      return burst->Error("only a bucket has one; add `algorithm: token_bucket`");
    }
    SLUICE_ASSIGN_OR_RETURN(given.burst, burst->AsCount());
  }
  const absl::StatusOr<Settings> chosen = algorithm->Resolve(given);
  if (!chosen.ok()) {
    return rate_limit.Error(settings.limit == 0
                                ? "this algorithm needs a requests_per_unit of at least 1"
                                : chosen.status().message());
  }
  settings = *chosen;
  return absl::OkStatus();
}

class RuleReader {
 public:
  explicit RuleReader(RuleSet& rules) : rules_(rules) {}

  absl::Status Read(const YamlNode& root, SharedDomains shared) {
    SLUICE_RETURN_IF_ERROR(CheckKeys(root, kTopKeys));
    SLUICE_ASSIGN_OR_RETURN(const absl::string_view name, RequiredText(root, "domain", "web"));
    if (shared == SharedDomains::kRefuse && rules_.Find(name) != nullptr) {
      return root.Find("domain")->Error(
          absl::StrCat("another file also has the domain ", Quoted(name),
                       "; rename one, or join their rules with --envoy-merge-domains"));
    }
    domain_ = &rules_.Open(name);
    return ReadChildren(root, domain_->root, DomainPath(name), Scope::kService);
  }

 private:
  // Says each thing once a file, however many rules it is true of.
  void Notice(const YamlNode& node, const std::string& message) {
    if (noticed_.insert(message).second) rules_.notices.emplace_back(node.Error(message).message());
  }

  // envoyproxy/ratelimit takes any of its keys at any level, and ignores the misplaced ones.
  absl::Status CheckKeys(const YamlNode& node, YamlNode::Words own, YamlNode::Words added = {}) {
    std::vector<absl::string_view> keys(own.begin(), own.end());
    keys.insert(keys.end(), added.begin(), added.end());
    const absl::StatusOr<std::vector<YamlNode::Entry>> entries = node.AsMap("a map");
    if (!entries.ok()) return node.CheckKeys(keys);
    for (const YamlNode::Entry& entry : *entries) {
      const absl::string_view key = entry.key.text();
      if (IsAmong(key, keys)) continue;
      if (IsAmong(key, kAlgorithmKeys)) return entry.value.Error("move this inside rate_limit");
      const char* place = IsAmong(key, kRateLimitKeys)    ? "inside rate_limit"
                          : IsAmong(key, kDescriptorKeys) ? "beside a descriptor's key"
                          : IsAmong(key, kTopKeys)        ? "at the top of the file"
                                                          : nullptr;
      if (place == nullptr) continue;
      Notice(entry.value, absl::StrCat(key, " has no effect here; it belongs ", place));
      keys.push_back(key);
    }
    return node.CheckKeys(keys);
  }

  // `scope` is kClient once the path has left a value open.
  absl::Status ReadChildren(const YamlNode& node, RuleNode& parent, const std::string& path,
                            Scope scope) {
    SLUICE_ASSIGN_OR_RETURN(const auto items, OptionalList(node, "descriptors", "key"));
    for (const YamlNode& item : items) {
      if (++rules_.descriptor_count > kMaxDescriptorItems) {
        return item.Error(absl::StrCat("all the files together may have ",
                                       FormatCount(kMaxDescriptorItems), " descriptors at most"));
      }
      SLUICE_RETURN_IF_ERROR(ReadDescriptor(item, parent, path, scope));
    }
    return absl::OkStatus();
  }

  absl::Status ReadDescriptor(const YamlNode& node, RuleNode& parent, std::string path,
                              Scope scope) {
    SLUICE_RETURN_IF_ERROR(CheckKeys(node, kDescriptorKeys));
    Entry entry;
    SLUICE_ASSIGN_OR_RETURN(entry.key, RequiredText(node, "key", "remote_address"));
    SLUICE_ASSIGN_OR_RETURN(entry.value, OptionalText(node, "value"));
    AppendToPath(entry, path);
    if (path.size() > kMaxPathBytes) {
      return node.Error(absl::StrCat("the domain, keys and values down to here may have ",
                                     FormatCount(kMaxPathBytes), " bytes at most"));
    }
    RuleNode* child = parent.AddChild(entry);
    if (child == nullptr) {
      return node.Error(
          absl::StrCat("an earlier descriptor is also ", Quoted(path), "; keep one of the two"));
    }

    const bool is_wildcard = absl::StrContains(entry.value, '*');
    SLUICE_ASSIGN_OR_RETURN(const bool shares, Flag(node, "share_threshold"));
    if (shares && !is_wildcard) {
      return node.Error(
          absl::StrCat("share_threshold on ", Quoted(entry.key), " needs a value with a * in it"));
    }
    child->counts_each_value = entry.value.empty() || (is_wildcard && !shares);
    if (child->counts_each_value) scope = Scope::kClient;
    NoticeInertParts(node, entry);

    if (const std::optional<YamlNode> rate_limit = Given(node, "rate_limit")) {
      SLUICE_ASSIGN_OR_RETURN(child->rule, ReadRateLimit(*rate_limit));
      SLUICE_ASSIGN_OR_RETURN(child->rule->limit.shadow, Flag(node, "shadow_mode"));
      SLUICE_ASSIGN_OR_RETURN(child->rule->quota_mode, Flag(node, "quota_mode"));
      child->rule->policy = path;
      child->rule->limit.scope = scope;
      domain_->rules.push_back(&*child->rule);
    }
    return ReadChildren(node, *child, path, scope);
  }

  void NoticeInertParts(const YamlNode& node, const Entry& entry) {
    for (const absl::string_view key : {"detailed_metric", "value_to_metric"}) {
      if (const std::optional<YamlNode> value = Given(node, key)) {
        Notice(*value, absl::StrCat(key, " has no effect: metrics count by rule, never by value"));
      }
    }
    if (const std::optional<YamlNode> metadata = Given(node, "metadata")) {
      Notice(*metadata, "metadata has no effect: replies carry no dynamic metadata");
    }
    if (absl::StrContains(entry.key, '*')) Notice(node, "a * in a key matches only a *");
  }

  absl::StatusOr<Rule> ReadRateLimit(const YamlNode& node) {
    SLUICE_RETURN_IF_ERROR(CheckKeys(node, kRateLimitKeys, kAlgorithmKeys));
    Rule rule;
    SLUICE_RETURN_IF_ERROR(ReadNames(node, rule));
    SLUICE_ASSIGN_OR_RETURN(const bool unlimited, Flag(node, "unlimited"));
    if (unlimited) {
      if (ReadUnit(node).ok())
        return node.Error("an unlimited rule has no unit; remove one of them");
      for (const absl::string_view key : {"unit", "requests_per_unit", "algorithm", "burst"}) {
        if (const std::optional<YamlNode> value = Given(node, key)) {
          Notice(*value, absl::StrCat(key, " has no effect on an unlimited rule"));
        }
      }
      return rule;
    }
    SLUICE_ASSIGN_OR_RETURN(rule.unit, ReadUnit(node));
    SLUICE_ASSIGN_OR_RETURN(const int64_t requests, ReadRequests(node));
    rule.limit = AlignedWindow(requests, *rule.unit);
    SLUICE_RETURN_IF_ERROR(ChooseAlgorithm(node, rule.limit.settings));
    return rule;
  }

  absl::Status ReadNames(const YamlNode& rate_limit, Rule& rule) {
    SLUICE_ASSIGN_OR_RETURN(const absl::string_view name, OptionalText(rate_limit, "name"));
    rule.name = std::string{name};
    SLUICE_ASSIGN_OR_RETURN(const auto items, OptionalList(rate_limit, "replaces", "name"));
    for (const YamlNode& item : items) {
      SLUICE_RETURN_IF_ERROR(CheckKeys(item, {"name"}));
      SLUICE_ASSIGN_OR_RETURN(const auto replaced, RequiredText(item, "name", "per_user"));
      if (replaced == name) return item.Error("a rule cannot replace itself; name another rule");
      rule.replaces.emplace_back(replaced);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> ReadRequests(const YamlNode& rate_limit) {
    const std::optional<YamlNode> value = Given(rate_limit, "requests_per_unit");
    if (!value) {
      Notice(rate_limit, "with no requests_per_unit, a rule refuses every request");
      return 0;
    }
    const absl::StatusOr<int64_t> requests = value->AsCount();
    if (requests.ok() && *requests <= UINT32_MAX) return *requests;
    return value->Unexpected(absl::StrCat("a whole number from 0 to ", FormatCount(UINT32_MAX)));
  }

  RuleSet& rules_;
  Domain* domain_ = nullptr;
  absl::flat_hash_set<std::string> noticed_;
};

}  // namespace

bool IsRuleFile(const YamlNode& root) {
  return !root.Find("policies") && (root.Find("domain") || root.Find("descriptors"));
}

absl::Status ReadRuleFile(const YamlNode& root, SharedDomains shared, RuleSet& rules) {
  if (const std::optional<YamlNode> policies = root.Find("policies")) {
    return policies->Error("this is a policy file, not one of Envoy's; give it to --config");
  }
  return RuleReader(rules).Read(root, shared);
}

}  // namespace sluice::envoy
