// YAML as a tree whose every node can say where in its file it stands, for errors that a user can
// act on. The policy file and Envoy's rule files are both read through it.

#ifndef SLUICE_CORE_CONFIG_YAML_H_
#define SLUICE_CORE_CONFIG_YAML_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/units.h"

namespace sluice {

class YamlNode;

// One parsed file, with its aliases and `<<` merges resolved.
class YamlDocument {
 public:
  // Refuses all but one document in UTF-8, as well as repeated keys, custom tags, deep nesting and
  // aliases that expand to more than a file may hold.
  static absl::StatusOr<YamlDocument> Parse(absl::string_view text, absl::string_view file_name);

  // Nodes are valid until the document is moved or destroyed.
  YamlNode root() const;

 private:
  friend class YamlBuilder;
  friend class YamlNode;

  enum class Kind : uint8_t { kNull, kScalar, kList, kMap };
  static constexpr uint32_t kNoParent = UINT32_MAX;

  // Small, because a file may hold millions of nodes.
  struct Record {
    Kind kind = Kind::kNull;
    uint32_t line = 1;
    uint32_t parent = kNoParent;
    // A range of `text_` for a scalar, and of `children_` otherwise.
    uint32_t begin = 0;
    uint32_t size = 0;
  };

  std::string file_name_;
  std::vector<Record> records_;     // The root is first.
  std::vector<uint32_t> children_;  // A map's keys alternate with its values.
  std::string text_;
};

// A handle on one node. Every error reads "FILE:LINE: PATH.OF.KEYS: what is wrong".
class YamlNode {
 public:
  struct Entry;
  using Words = absl::Span<const absl::string_view>;

  bool is_null() const { return record().kind == YamlDocument::Kind::kNull; }
  bool is_scalar() const { return record().kind == YamlDocument::Kind::kScalar; }
  // Empty unless the node is a scalar.
  absl::string_view text() const;

  // "FILE:LINE".
  std::string Place() const;
  absl::Status Error(absl::string_view message) const;
  // The error for a node that is not the `expected` thing, such as "a list of names".
  absl::Status Unexpected(absl::string_view expected) const;

  absl::StatusOr<std::vector<YamlNode>> AsList(absl::string_view expected) const;
  absl::StatusOr<std::vector<Entry>> AsMap(absl::string_view expected) const;
  absl::StatusOr<absl::string_view> AsText(absl::string_view expected) const;
  absl::StatusOr<int64_t> AsCount() const;
  absl::StatusOr<Micros> AsDuration() const;
  absl::StatusOr<bool> AsBool() const;
  // The index of the choice that the node spells, in any letter case.
  absl::StatusOr<size_t> AsChoice(Words choices) const;

  // Checks that this is a map with no keys but these.
  absl::Status CheckKeys(Words keys) const;
  // The value of a key, if this is a map that has it.
  std::optional<YamlNode> Find(absl::string_view key) const;
  // The same for a key that must be there. The error offers `example` as its value.
  absl::StatusOr<YamlNode> Require(absl::string_view key, absl::string_view example) const;

 private:
  friend class YamlBuilder;
  friend class YamlDocument;

  YamlNode(const YamlDocument* document, uint32_t index) : document_(document), index_(index) {}

  const YamlDocument::Record& record() const { return document_->records_[index_]; }
  YamlNode child(size_t i) const { return {document_, document_->children_[record().begin + i]}; }
  std::string Path() const;

  const YamlDocument* document_;
  uint32_t index_;
};

struct YamlNode::Entry {
  YamlNode key;
  YamlNode value;
};

inline YamlNode YamlDocument::root() const { return {this, 0}; }

}  // namespace sluice

#endif  // SLUICE_CORE_CONFIG_YAML_H_
