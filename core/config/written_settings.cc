#include "core/config/written_settings.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/config/spelling.h"

namespace sluice {
namespace {

// The keys of a limit that do not depend on its algorithm.
constexpr std::array<absl::string_view, 3> kGeneralKeys = {"algorithm", "per", "shadow"};

bool Lists(YamlNode::Words words, absl::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::vector<absl::string_view> KeysOfAnyLimit() {
  std::vector<absl::string_view> keys(kGeneralKeys.begin(), kGeneralKeys.end());
  for (const AlgorithmEntry* algorithm : Algorithms()) {
    for (const absl::string_view key : algorithm->keys) {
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

absl::StatusOr<GivenSettings> ReadGiven(const YamlNode& node) {
  GivenSettings given;
  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "limit", &YamlNode::AsCount, given.limit));
  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "window", &YamlNode::AsDuration, given.window));
  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "burst", &YamlNode::AsCount, given.burst));
  SLUICE_RETURN_IF_ERROR(
      ReadSetting(node, "refill_every", &YamlNode::AsDuration, given.refill_every));
  SLUICE_RETURN_IF_ERROR(ReadSetting(node, "aligned", &YamlNode::AsBool, given.aligned));
  SLUICE_RETURN_IF_ERROR(
      ReadSetting(node, "count_refused", &YamlNode::AsBool, given.count_refused));
  return given;
}

// Puts an algorithm's error on the line of the setting at fault, if the node has it.
absl::Status AtSetting(const YamlNode& node, const absl::Status& error) {
  if (const std::optional<SettingProblem> fault = ProblemOf(error)) {
    const std::optional<YamlNode> setting = node.Find(fault->setting);
    if (setting) return setting->Error(fault->problem);
  }
  return node.Error(error.message());
}

}  // namespace

absl::StatusOr<const AlgorithmEntry*> ReadAlgorithm(const YamlNode& node) {
  std::vector<absl::string_view> names;
  for (const AlgorithmEntry* algorithm : Algorithms()) {
    if (!algorithm->alias.empty() && absl::EqualsIgnoreCase(node.text(), algorithm->alias)) {
      return algorithm;
    }
    names.push_back(algorithm->name);
  }
  SLUICE_ASSIGN_OR_RETURN(const size_t choice, node.AsChoice(names));
  return Algorithms()[choice];
}

absl::StatusOr<Settings> WrittenSettings::Read(const YamlNode& node) {
  static const std::vector<absl::string_view> kKeys = KeysOfAnyLimit();
  SLUICE_RETURN_IF_ERROR(node.CheckKeys(kKeys));
  SLUICE_RETURN_IF_ERROR(ChooseAlgorithm(node));
  SLUICE_RETURN_IF_ERROR(CheckAllUsed(node));
  SLUICE_ASSIGN_OR_RETURN(const GivenSettings given, ReadGiven(node));
  absl::StatusOr<Settings> settings = algorithm_->Resolve(given, given_);
  if (!settings.ok()) return AtSetting(node, settings.status());
  given_ = given.Over(given_);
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
  SLUICE_ASSIGN_OR_RETURN(const auto entries, node.AsMap("a limit's settings"));
  for (const YamlNode::Entry& entry : entries) {
    if (Lists(kGeneralKeys, entry.key.text()) || algorithm_->Takes(entry.key.text())) continue;
    return entry.value.Error(absl::StrCat(algorithm_->name, " does not use this setting; remove it",
                                          " or use ", Alternatives(algorithm_->keys)));
  }
  return absl::OkStatus();
}

}  // namespace sluice
