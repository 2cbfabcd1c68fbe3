// Quantities as users write and read them, and users' text made safe to show.

#ifndef SLUICE_CORE_BASE_TEXT_H_
#define SLUICE_CORE_BASE_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/units.h"

namespace sluice {

// The parsers' errors quote the text and say what is expected. The caller names the setting.

// Reads "250ms", "1h30m", "1.5d" or a bare number of seconds, exactly. Units are us, ms, s, m, h
// and d, in any letter case but for a capital M, which might mean months. Zero is accepted.
absl::StatusOr<Micros> ParseDuration(absl::string_view text);

// Reads a whole number from 0 to kMaxAmount. Underscores may group its digits.
absl::StatusOr<int64_t> ParseCount(absl::string_view text);

// "1h30m", "9.5s", "250ms": the form that ParseDuration reads.
std::string FormatDuration(Micros duration);

// "8", "0.25".
std::string FormatSeconds(Micros duration);

// "1,000,000".
std::string FormatCount(int64_t count);

// "12.5%", for 0.125.
std::string FormatShare(double share);

// "1.5 MiB".
std::string FormatBytes(int64_t bytes);

// `text` with control characters and invalid UTF-8 escaped, for a terminal or a log.
std::string Printable(absl::string_view text);

// Printable text in double quotes, cut short if it is long, for a message.
std::string Quoted(absl::string_view text);

// Printable text as a JSON string, with its quotes.
std::string JsonString(absl::string_view text);

// `text` less the UTF-8 byte-order mark that some editors put at the start of a file.
absl::string_view WithoutByteOrderMark(absl::string_view text);

// Undoes %XX escapes. Empty if one is malformed.
std::optional<std::string> PercentDecoded(absl::string_view text);

bool IsUtf8(absl::string_view text);

// The longest prefix of at most `bytes` bytes that splits no UTF-8 character.
absl::string_view Truncated(absl::string_view text, size_t bytes);

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_TEXT_H_
