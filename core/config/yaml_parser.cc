// Builds a YamlDocument from yaml-cpp's events. The library's own tree takes many times
// the memory, and lets repeated keys and alias bombs through.

#include <algorithm>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/config/yaml.h"
#include "yaml-cpp/eventhandler.h"
#include "yaml-cpp/exceptions.h"
#include "yaml-cpp/mark.h"
#include "yaml-cpp/parser.h"

namespace sluice {
namespace {

constexpr size_t kMaxYamlDepth = 100;
// These two are counted without regard to quotes and comments, and so are loose.
constexpr int kMaxOpenBrackets = 10'000;
constexpr int kMaxBracketedItems = 1'000'000;

// Thrown through yaml-cpp, which has no other way to stop.
struct YamlFault {
  uint32_t line;
  std::string message;
};

uint32_t LineOf(const YAML::Mark& mark) {
  return static_cast<uint32_t>(std::max(mark.line, 0) + 1);
}

YamlFault TooDeep(uint32_t line) {
  return {line, absl::StrCat("lists and maps nest more than ", kMaxYamlDepth, " deep")};
}

// Text pasted from a web page has them where YAML needs spaces, and they look the same.
bool HasStrayNoBreakSpace(absl::string_view line) {
  const size_t found = line.find("\xC2\xA0");
  if (found == absl::string_view::npos) return false;
  const absl::string_view before = line.substr(0, found);
  if (before.find_first_of("#\"'") != absl::string_view::npos) return false;
  return absl::EndsWith(before, ":") || before.find_first_not_of(" -") == absl::string_view::npos;
}

// Finds the faults that yaml-cpp would miss, misreport or be slow to reach.
void ScreenLines(absl::string_view text) {
  uint32_t number = 0;
  int open_brackets = 0;
  int commas = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (!IsUtf8(line) || absl::StrContains(line, '\0')) {
      throw YamlFault{number, "this is not UTF-8 text; save the file as UTF-8"};
    }
    if (line.find('\r') + 1 < line.size() && absl::StrContains(line, '\r')) {
      throw YamlFault{number, "a line ends in CR alone; save the file with LF or CRLF"};
    }
    if (HasStrayNoBreakSpace(line)) {
      throw YamlFault{number, "this line has a no-break space; retype it as a plain space"};
    }
    // yaml-cpp holds every token of a bracketed value before it reports the first.
    for (const char c : line) {
      if (c == '[' || c == '{') ++open_brackets;
      if ((c == ']' || c == '}') && open_brackets > 0) --open_brackets;
      if (open_brackets > kMaxOpenBrackets) throw TooDeep(number);
      commas = open_brackets == 0 ? 0 : commas + (c == ',' ? 1 : 0);
      if (commas == kMaxBracketedItems) {
        throw YamlFault{number, absl::StrCat("brackets hold more than ", FormatCount(commas),
                                             " items; write them one a line, without brackets")};
      }
    }
  }
}

YamlFault SyntaxFault(const YAML::Exception& error, absl::string_view text) {
  uint32_t number = 0;
  absl::string_view line;
  for (const absl::string_view next : absl::StrSplit(text, '\n')) {
    line = next;
    if (++number == LineOf(error.mark)) break;
  }
  const bool has_tab = absl::StrContains(line.substr(0, line.find_first_not_of(" \t")), '\t');
  return {number, absl::StrCat("not valid YAML (", Printable(error.msg), "); ",
                               has_tab ? "indent with spaces, not tabs"
                                       : "check the indentation, brackets and quotes up to here")};
}

}  // namespace

class YamlBuilder final : public YAML::EventHandler {
 public:
  explicit YamlBuilder(YamlDocument& document) : document_(document) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    document_line_ = LineOf(mark);
    if (++documents_ > 2) throw SecondDocument();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (documents_ > 1) return;  // A closing "---" starts an empty document, which hides nothing.
    Finish({Add(Kind::kNull, mark, ""), 1, 0}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const uint32_t index = Add(Kind::kScalar, mark, tag);
    document_.records_[index].begin = static_cast<uint32_t>(document_.text_.size());
    document_.records_[index].size = static_cast<uint32_t>(value.size());
    document_.text_ += value;
    Finish({index, 1 + value.size(), 0}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YamlFault{LineOf(mark), "an alias is inside its own anchor"};
    const Subtree target = found->second;
    if (open_.size() + target.height > kMaxYamlDepth) throw TooDeep(LineOf(mark));
    aliased_bytes_ += target.bytes;
    if (aliased_bytes_ > kMaxPolicyFileBytes) {
      throw YamlFault{LineOf(mark), absl::StrCat("aliases expand to more than ",
                                                 FormatBytes(kMaxPolicyFileBytes))};
    }
    Finish(target, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Kind::kList, mark, tag, anchor);
  }
  void OnSequenceEnd() override { Close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Kind::kMap, mark, tag, anchor);
  }
  void OnMapEnd() override {
    open_.back().children = ResolveEntries(open_.back().children);
    Close();
  }

 private:
  using Kind = YamlDocument::Kind;
  using KeyLines = absl::flat_hash_map<absl::string_view, uint32_t>;

  // A node, with its size and height once aliases are expanded.
  struct Subtree {
    uint32_t index;
    size_t bytes;
    size_t height;
  };
  struct Collection {
    Subtree subtree;
    YAML::anchor_t anchor;
    std::vector<uint32_t> children;
  };

  YamlNode Node(uint32_t index) const { return {&document_, index}; }

  YamlFault SecondDocument() const {
    return {document_line_, "a second YAML document starts here; a file holds only one"};
  }

  uint32_t Add(Kind kind, const YAML::Mark& mark, const std::string& tag) {
    if (documents_ > 1) throw SecondDocument();
    if (tag.size() > 1 && !absl::StartsWith(tag, "tag:yaml.org,2002:")) {
      throw YamlFault{LineOf(mark), absl::StrCat("the tag ", Quoted(tag),
                                                 " means nothing here; put text in quotes")};
    }
    YamlDocument::Record record{.kind = kind, .line = LineOf(mark)};
    if (!open_.empty()) {
      const Collection& parent = open_.back();
      record.parent = parent.subtree.index;
      // A value is reported on its key's line: an empty one has no line of its own.
      if (Node(record.parent).record().kind == Kind::kMap && parent.children.size() % 2 == 1) {
        record.line = Node(parent.children.back()).record().line;
      }
    }
    document_.records_.push_back(record);
    return static_cast<uint32_t>(document_.records_.size() - 1);
  }

  void Open(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    if (open_.size() == kMaxYamlDepth) throw TooDeep(LineOf(mark));
    open_.push_back({{Add(kind, mark, tag), 1, 1}, anchor, {}});
  }

  void Close() {
    const Collection closed = std::move(open_.back());
    open_.pop_back();
    std::vector<uint32_t>& children = document_.children_;
    document_.records_[closed.subtree.index].begin = static_cast<uint32_t>(children.size());
    document_.records_[closed.subtree.index].size = static_cast<uint32_t>(closed.children.size());
    children.insert(children.end(), closed.children.begin(), closed.children.end());
    Finish(closed.subtree, closed.anchor);
  }

  void Finish(Subtree subtree, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_.emplace(anchor, subtree);
    if (open_.empty()) return;
    Collection& parent = open_.back();
    parent.children.push_back(subtree.index);
    parent.subtree.bytes += subtree.bytes;
    parent.subtree.height = std::max(parent.subtree.height, subtree.height + 1);
  }

  // Checks a map's keys, and replaces `<<` with the entries that it merges in.
  std::vector<uint32_t> ResolveEntries(const std::vector<uint32_t>& written) const {
    std::vector<uint32_t> entries;
    KeyLines lines;
    std::optional<YamlNode> merged;
    for (size_t i = 0; i < written.size(); i += 2) {
      const YamlNode key = Node(written[i]);
      const uint32_t line = key.record().line;
      if (!key.is_scalar()) throw YamlFault{line, "a key must be text; put it in quotes"};
      if (const auto [first, is_new] = lines.emplace(key.text(), line); !is_new) {
        throw YamlFault{line, absl::StrCat(Quoted(key.text()), " is already set on line ",
                                           first->second, "; keep one of the two")};
      }
      if (key.text() == "<<") {
        merged = Node(written[i + 1]);
      } else {
        entries.insert(entries.end(), {written[i], written[i + 1]});
      }
    }
    if (merged.has_value()) Merge(*merged, lines, entries);
    return entries;
  }

  void Merge(YamlNode source, KeyLines& lines, std::vector<uint32_t>& entries) const {
    const YamlDocument::Record& record = source.record();
    if (record.kind == Kind::kList) {
      for (size_t i = 0; i < record.size; ++i) Merge(source.child(i), lines, entries);
      return;
    }
    if (record.kind != Kind::kMap) throw YamlFault{record.line, "<< takes the alias of a map"};
    for (size_t i = 0; i < record.size; i += 2) {
      if (lines.emplace(source.child(i).text(), record.line).second) {
        entries.insert(entries.end(), {source.child(i).index_, source.child(i + 1).index_});
      }
    }
  }

  YamlDocument& document_;
  std::vector<Collection> open_;
  absl::flat_hash_map<YAML::anchor_t, Subtree> anchors_;
  size_t aliased_bytes_ = 0;
  int documents_ = 0;
  uint32_t document_line_ = 1;
};

absl::StatusOr<YamlDocument> YamlDocument::Parse(absl::string_view text,
                                                 absl::string_view file_name) {
  YamlDocument document;
  document.file_name_ = Printable(file_name);
  if (text.size() > kMaxPolicyFileBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        document.file_name_, ": the file is larger than ", FormatBytes(kMaxPolicyFileBytes)));
  }
  const auto error = [&document](const YamlFault& fault) {
    return absl::InvalidArgumentError(
        absl::StrCat(document.file_name_, ":", fault.line, ": ", fault.message));
  };
  try {
    ScreenLines(text);
    // yaml-cpp overlooks an unclosed quote if the last character is a line break.
    std::istringstream stream(absl::StrCat(text, "\n#"));
    YAML::Parser parser(stream);
    YamlBuilder builder(document);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YamlFault& fault) {
    return error(fault);
  } catch (const YAML::Exception& exception) {
    return error(SyntaxFault(exception, text));
  }
  if (document.records_.empty()) document.records_.emplace_back();
  return document;
}

}  // namespace sluice
