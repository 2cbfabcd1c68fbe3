#include "core/config/spelling.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice {
namespace {

// Longer words are compared by their start.
constexpr size_t kComparedBytes = 40;

// The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other.
size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<std::vector<size_t>> edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        edits[i][j] = i + j;
        continue;
      }
      const size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      edits[i][j] =
          std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits[a.size()][b.size()];
}

}  // namespace

std::string Alternatives(absl::Span<const absl::string_view> words) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? " or " : ", ";
    text += Printable(words[i]);
  }
  return text;
}

std::string SuggestSpelling(absl::string_view word, absl::Span<const absl::string_view> known) {
  const auto fold = [](absl::string_view text) {
    return absl::AsciiStrToLower(text.substr(0, kComparedBytes));
  };
  const std::string written = fold(word);
  const absl::string_view* closest = nullptr;
  size_t least = written.size() / 2 + 1;
  for (const absl::string_view& candidate : known) {
    if (const size_t distance = EditDistance(written, fold(candidate)); distance < least) {
      least = distance;
      closest = &candidate;
    }
  }
  return closest != nullptr ? absl::StrCat("did you mean ", Quoted(*closest), "?")
                            : absl::StrCat("expected ", Alternatives(known));
}

}  // namespace sluice
