#include "core/base/token_file.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {

absl::StatusOr<std::vector<std::string>> ReadTokenFile(const std::string& path) {
  constexpr size_t kMaxTokenFileBytes = size_t{1} << 20;
  SLUICE_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxTokenFileBytes));
  std::vector<std::string> tokens;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(WithoutByteOrderMark(text), '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.front() == '#') continue;
    if (!std::all_of(line.begin(), line.end(), absl::ascii_isgraph)) {
      return absl::InvalidArgumentError(
          absl::StrCat(Printable(path), ":", number,
                       ": a token is printable ASCII with no spaces; write one on each line"));
    }
    tokens.emplace_back(line);
  }
  if (!tokens.empty()) return tokens;
  return absl::InvalidArgumentError(
      absl::StrCat(Printable(path), ": it holds no token; write one on each line"));
}

}  // namespace sluice
