#include "client/replay/common_format.h"

#include <algorithm>
#include <optional>

#include "absl/strings/numbers.h"
#include "core/base/text.h"

namespace sluice::replay {
namespace {

absl::string_view TakeWord(absl::string_view& text) {
  const absl::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

// The client among the words before the time. The user may hold spaces, but then the ident must be
// the usual dash: otherwise a prefix, such as a syslog's date, would pass for the client.
std::optional<absl::string_view> ClientAmong(absl::string_view words) {
  const absl::string_view first = TakeWord(words);
  const absl::string_view second = TakeWord(words);
  const absl::string_view third = TakeWord(words);
  if (second == "-") return first;
  if (words.empty()) return third.empty() ? std::nullopt : std::optional(first);
  int port = 0;
  const size_t colon = first.find(':');
  const bool is_virtual_host =
      colon != absl::string_view::npos && absl::SimpleAtoi(first.substr(colon + 1), &port);
  return is_virtual_host && third == "-" ? std::optional(second) : std::nullopt;
}

}  // namespace

absl::StatusOr<Entry> ParseCommonFormat(absl::string_view line, TimeParser& times) {
  // A visitor chooses the user's name, and can put brackets in it, but servers escape its quotes.
  const size_t close = line.find("] \"");
  const size_t open = close == absl::string_view::npos ? close : line.rfind('[', close);
  const std::optional<absl::string_view> client =
      open == absl::string_view::npos ? std::nullopt : ClientAmong(line.substr(0, open));
  if (!client) {
    return absl::InvalidArgumentError(
        "it is neither a JSON object nor in the common or combined format");
  }
  const absl::string_view written = line.substr(open + 1, close - open - 1);
  const std::optional<Micros> time = times.Parse(written);
  if (!time) return NotATime(Quoted(written));
  return Entry{.time = *time, .client = *client};
}

}  // namespace sluice::replay
