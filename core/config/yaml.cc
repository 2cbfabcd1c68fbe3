#include "core/config/yaml.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/config/spelling.h"

namespace sluice {
namespace {

constexpr size_t kShownKeyBytes = 64;

absl::StatusOr<int64_t> ReadNumber(const YamlNode& node, absl::string_view expected,
                                   absl::StatusOr<int64_t> (*parse)(absl::string_view)) {
  if (!node.is_scalar()) return node.Unexpected(expected);
  absl::StatusOr<int64_t> number = parse(node.text());
  if (!number.ok()) return node.Error(number.status().message());
  return number;
}

}  // namespace

absl::string_view YamlNode::text() const {
  if (!is_scalar()) return {};
  return absl::string_view(document_->text_).substr(record().begin, record().size);
}

std::string YamlNode::Place() const {
  return absl::StrCat(document_->file_name_, ":", record().line);
}

std::string YamlNode::Path() const {
  if (record().parent == YamlDocument::kNoParent) return "";
  const YamlNode parent(document_, record().parent);
  std::string path = parent.Path();
  for (size_t i = 0; i < parent.record().size; ++i) {
    if (parent.child(i).index_ != index_) continue;
    if (parent.record().kind == YamlDocument::Kind::kList) return absl::StrCat(path, "[", i, "]");
    if (i % 2 == 0) break;  // A key's path is its map's.
    return absl::StrCat(path, path.empty() ? "" : ".",
                        Printable(Truncated(parent.child(i - 1).text(), kShownKeyBytes)));
  }
  return path;
}

absl::Status YamlNode::Error(absl::string_view message) const {
  const std::string path = Path();
  return absl::InvalidArgumentError(
      absl::StrCat(Place(), ": ", path, path.empty() ? "" : ": ", message));
}

absl::Status YamlNode::Unexpected(absl::string_view expected) const {
  std::string found = record().kind == YamlDocument::Kind::kList ? "a list" : "a map";
  if (is_null()) found = "nothing";
  if (is_scalar()) found = Quoted(text());
  return Error(absl::StrCat("expected ", expected, ", but found ", found));
}

absl::StatusOr<std::vector<YamlNode>> YamlNode::AsList(absl::string_view expected) const {
  if (record().kind != YamlDocument::Kind::kList) return Unexpected(expected);
  std::vector<YamlNode> items;
  items.reserve(record().size);
  for (size_t i = 0; i < record().size; ++i) items.push_back(child(i));
  return items;
}

absl::StatusOr<std::vector<YamlNode::Entry>> YamlNode::AsMap(absl::string_view expected) const {
  if (record().kind != YamlDocument::Kind::kMap) return Unexpected(expected);
  std::vector<Entry> entries;
  entries.reserve(record().size / 2);
  for (size_t i = 0; i < record().size; i += 2) entries.push_back({child(i), child(i + 1)});
  return entries;
}

absl::StatusOr<absl::string_view> YamlNode::AsText(absl::string_view expected) const {
  if (text().empty()) return Unexpected(expected);
  return text();
}

absl::StatusOr<int64_t> YamlNode::AsCount() const {
  return ReadNumber(*this, "a whole number", ParseCount);
}

absl::StatusOr<Micros> YamlNode::AsDuration() const {
  return ReadNumber(*this, "a duration such as 10s", ParseDuration);
}

absl::StatusOr<bool> YamlNode::AsBool() const {
  for (const absl::string_view word : {"true", "yes", "on"}) {
    if (absl::EqualsIgnoreCase(text(), word)) return true;
  }
  for (const absl::string_view word : {"false", "no", "off"}) {
    if (absl::EqualsIgnoreCase(text(), word)) return false;
  }
  return Unexpected("true or false");
}

absl::StatusOr<size_t> YamlNode::AsChoice(Words choices) const {
  if (text().empty()) return Unexpected(Alternatives(choices));
  for (size_t i = 0; i < choices.size(); ++i) {
    if (absl::EqualsIgnoreCase(text(), choices[i])) return i;
  }
  return Error(
      absl::StrCat("unknown value ", Quoted(text()), "; ", SuggestSpelling(text(), choices)));
}

absl::Status YamlNode::CheckKeys(Words keys) const {
  if (record().kind != YamlDocument::Kind::kMap) {
    return Unexpected(absl::StrCat("a map with ", Alternatives(keys)));
  }
  for (size_t i = 0; i < record().size; i += 2) {
    const absl::string_view key = child(i).text();
    if (std::find(keys.begin(), keys.end(), key) != keys.end()) continue;
    return child(i).Error(absl::StrCat(
        "unknown key ", Quoted(key), "; ",
        absl::StrContains(key, ':') ? "put a space after the colon" : SuggestSpelling(key, keys)));
  }
  return absl::OkStatus();
}

std::optional<YamlNode> YamlNode::Find(absl::string_view key) const {
  if (record().kind != YamlDocument::Kind::kMap) return std::nullopt;
  for (size_t i = 0; i < record().size; i += 2) {
    if (child(i).text() == key) return child(i + 1);
  }
  return std::nullopt;
}

absl::StatusOr<YamlNode> YamlNode::Require(absl::string_view key, absl::string_view example) const {
  if (const std::optional<YamlNode> value = Find(key)) return *value;
  return Error(absl::StrCat(key, " is missing; add it, as in `", key, ": ", example, "`"));
}

}  // namespace sluice
