#include "core/config/written_settings.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"
#include "core/config/spelling.h"

namespace sluice {
namespace {

// The keys of a limit that do not depend on its algorithm.
constexpr std::array<absl::string_view, 3> kGeneralKeys = {"algorithm", "per", "shadow"};

bool Lists(YamlNode::Words words, absl::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::vector<absl::string_view> KeysOf(const AlgorithmEntry& algorithm) {
  return absl::StrSplit(algorithm.keys, ' ');
}

std::vector<absl::string_view> KeysOfAnyLimit() {
  std::vector<absl::string_view> keys(kGeneralKeys.begin(), kGeneralKeys.end());
  for (const AlgorithmEntry& algorithm : Algorithms()) {
    for (const absl::string_view key : KeysOf(algorithm)) {
      if (!Lists(keys, key)) keys.push_back(key);
    }
  }
  return keys;
}

template <typename T>
absl::Status ReadSetting(const YamlNode& node, absl::string_view key,
                         absl::StatusOr<T> (YamlNode::*read)() const, std::optional<T>& setting) {
  if (const std::optional<YamlNode> value = node.Find(key)) {
    SLUICE_ASSIGN_OR_RETURN(setting, (*value.*read)());
  }
  return absl::OkStatus();
}

// Puts an error of MakeAlgorithm, which starts with a setting's name, on that setting's line.
absl::Status AtSetting(const YamlNode& node, absl::string_view message) {
  const size_t name_end = std::min(message.find_first_of(" :"), message.size());
  const size_t rest = std::min(message.find_first_not_of(" :", name_end), message.size());
  const std::optional<YamlNode> setting = node.Find(message.substr(0, name_end));
  return setting.has_value() ? setting->Error(message.substr(rest)) : node.Error(message);
}

}  // namespace

absl::StatusOr<const AlgorithmEntry*> ReadAlgorithm(const YamlNode& node) {
  std::vector<absl::string_view> names;
  for (const AlgorithmEntry& algorithm : Algorithms()) {
    if (!algorithm.alias.empty() && absl::EqualsIgnoreCase(node.text(), algorithm.alias)) {
      return &algorithm;
    }
    names.push_back(algorithm.name);
  }
  SLUICE_ASSIGN_OR_RETURN(const size_t choice, node.AsChoice(names));
  return &Algorithms()[choice];
}

absl::StatusOr<Settings> WrittenSettings::Read(const YamlNode& node) {
  static const std::vector<absl::string_view> kKeys = KeysOfAnyLimit();
  SLUICE_RETURN_IF_ERROR(node.CheckKeys(kKeys));
  SLUICE_RETURN_IF_ERROR(ChooseAlgorithm(node));
  SLUICE_RETURN_IF_ERROR(CheckAllUsed(node));
  SLUICE_RETURN_IF_ERROR(ReadValues(node));
  SLUICE_ASSIGN_OR_RETURN(const Settings settings, Complete(node));
  if (const auto made = MakeAlgorithm(settings); !made.ok()) {
    return AtSetting(node, made.status().message());
  }
  return settings;
}

absl::Status WrittenSettings::ChooseAlgorithm(const YamlNode& node) {
  if (algorithm_ != nullptr && !node.Find("algorithm")) return absl::OkStatus();
  SLUICE_ASSIGN_OR_RETURN(const YamlNode name, node.Require("algorithm", "token_bucket"));
  SLUICE_ASSIGN_OR_RETURN(const AlgorithmEntry* chosen, ReadAlgorithm(name));
  if (chosen != algorithm_) *this = {};
  algorithm_ = chosen;
  return absl::OkStatus();
}

absl::Status WrittenSettings::CheckAllUsed(const YamlNode& node) const {
  const std::vector<absl::string_view> used = KeysOf(*algorithm_);
  SLUICE_ASSIGN_OR_RETURN(const auto entries, node.AsMap("a limit's settings"));
  for (const YamlNode::Entry& entry : entries) {
    if (Lists(kGeneralKeys, entry.key.text()) || Lists(used, entry.key.text())) continue;
    return entry.value.Error(absl::StrCat(algorithm_->name, " does not use this setting; remove it",
                                          " or use ", Alternatives(used)));
  }
  return absl::OkStatus();
}

absl::Status WrittenSettings::ReadValues(const YamlNode& node) {
  // A bucket's rate has two forms, and an override may change from one to the other.
  const std::optional<YamlNode> refill_every = node.Find("refill_every");
  const bool per_window = node.Find("limit") || node.Find("window");
  if (refill_every && per_window) {
    return refill_every->Error("give the rate as refill_every or as limit and window, not both");
  }
  if (per_window) refill_every_.reset();

  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "limit", &YamlNode::AsCount, limit_));
  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "window", &YamlNode::AsDuration, window_));
  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "burst", &YamlNode::AsCount, burst_));
  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "refill_every", &YamlNode::AsDuration, refill_every_));
  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "aligned", &YamlNode::AsBool, aligned_));
  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "count_refused", &YamlNode::AsBool, count_refused_));
  if (refill_every && (*refill_every_ == 0 || *refill_every_ > kCentury)) {
    return refill_every->Error("must be from 1us to 100 years");
  }
  return absl::OkStatus();
}

absl::StatusOr<Settings> WrittenSettings::Complete(const YamlNode& node) const {
  const bool is_bucket = algorithm_->kind == AlgorithmKind::kTokenBucket;
  if (is_bucket && !refill_every_ && !limit_ && !window_) {
    return node.Error("the rate is missing; add `refill_every: 10s`, or limit and window");
  }
  if (refill_every_) {
    if (!burst_ && !limit_) return node.Require("burst", "10").status();
  } else {
    if (!limit_) return node.Require("limit", "100").status();
    if (!window_) return node.Require("window", "1m").status();
  }
  return Settings{.algorithm = algorithm_->kind,
                  .limit = refill_every_ ? 1 : *limit_,
                  .window = refill_every_ ? *refill_every_ : *window_,
                  .burst = is_bucket ? burst_.value_or(limit_.value_or(0)) : 0,
                  .aligned = aligned_.value_or(false),
                  .count_refused = count_refused_.value_or(false)};
}

}  // namespace sluice
