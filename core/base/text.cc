#include "core/base/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace sluice {
namespace {

struct DurationUnit {
  absl::string_view name;
  Micros length;
};
constexpr DurationUnit kDurationUnits[] = {{"d", kDay},    {"h", kHour},         {"m", kMinute},
                                           {"s", kSecond}, {"ms", kMillisecond}, {"us", 1}};

// Removes and returns the characters at the front of `text` that are of one kind.
absl::string_view TakeWhile(absl::string_view& text, bool (*is_kind)(unsigned char)) {
  const absl::string_view taken =
      text.substr(0, std::find_if_not(text.begin(), text.end(), is_kind) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

// Removes one number and its unit from the front of `text`. absl::ParseDuration has no days, and
// would round where this must refuse.
std::optional<__int128> TakeDurationTerm(absl::string_view& text, bool is_first) {
  const absl::string_view whole = TakeWhile(text, absl::ascii_isdigit);
  const absl::string_view fraction =
      absl::ConsumePrefix(&text, ".") ? TakeWhile(text, absl::ascii_isdigit) : "";
  uint64_t digits = 0;
  if (fraction.size() > 18 || !absl::SimpleAtoi(absl::StrCat(whole, fraction), &digits)) return {};
  TakeWhile(text, absl::ascii_isspace);
  absl::string_view name = TakeWhile(text, absl::ascii_isalpha);
  TakeWhile(text, absl::ascii_isspace);
  if (name.empty() && is_first && text.empty()) name = "s";

  __int128 scale = 1;
  for (size_t i = 0; i < fraction.size(); ++i) scale *= 10;
  for (const DurationUnit& unit : kDurationUnits) {
    if (name == "M" || !absl::EqualsIgnoreCase(name, unit.name)) continue;
    const __int128 scaled = __int128{digits} * unit.length;
    if (scaled % scale == 0) return scaled / scale;
  }
  return {};
}

// The length of the character at the front of `text`, or a negative number if it is not UTF-8.
utf8proc_ssize_t Decode(absl::string_view text, utf8proc_int32_t& character) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                          static_cast<utf8proc_ssize_t>(text.size()), &character);
}

// Controls, and the characters that reorder text or break lines unseen.
bool IsUnprintable(utf8proc_int32_t character) {
  const utf8proc_category_t category = utf8proc_category(character);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

}  // namespace

absl::StatusOr<Micros> ParseDuration(absl::string_view text) {
  absl::string_view rest = absl::StripAsciiWhitespace(text);
  __int128 total = 0;
  for (bool is_first = true; is_first || !rest.empty(); is_first = false) {
    const std::optional<__int128> term = TakeDurationTerm(rest, is_first);
    if (!term) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(text),
                       " is not a duration in whole microseconds: write it like 250ms, 10s, 20m, "
                       "1h30m or 1d"));
    }
    total += *term;
    if (total > 1000 * __int128{kCentury}) {
      return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " is far over 100 years"));
    }
  }
  return static_cast<Micros>(total);
}

absl::StatusOr<int64_t> ParseCount(absl::string_view text) {
  int64_t count = 0;
  if (!absl::SimpleAtoi(absl::StrReplaceAll(text, {{"_", ""}}), &count) || count < 0 ||
      count > kMaxAmount) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quoted(text), " is not a count: write a whole number below 10^15, like 100 or 1_000_000"));
  }
  return count;
}

std::string FormatDuration(Micros duration) {
  if (duration == 0) return "0s";
  if (duration < kMillisecond) return absl::StrCat(duration, "us");
  if (duration < kSecond) return FormatSeconds(duration * (kSecond / kMillisecond)) + "ms";
  std::string text;
  for (const DurationUnit& unit : kDurationUnits) {
    if (unit.length == kSecond) break;
    if (duration >= unit.length) absl::StrAppend(&text, duration / unit.length, unit.name);
    duration %= unit.length;
  }
  return duration == 0 ? text : absl::StrCat(text, FormatSeconds(duration), "s");
}

std::string FormatSeconds(Micros duration) {
  std::string text = absl::StrFormat("%d.%06d", duration / kSecond, duration % kSecond);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

std::string FormatCount(int64_t count) {
  std::string text = absl::StrCat(count);
  const size_t first_group = count < 0 ? 4 : 3;
  for (size_t end = text.size(); end > first_group; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string FormatShare(double share) {
  return share < 1 ? absl::StrFormat("%.3g%%", 100 * share)
                   : absl::StrFormat("%.0f%%", 100 * share);
}

std::string FormatBytes(int64_t bytes) {
  auto size = static_cast<double>(bytes);
  const char* unit = "B";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (size < 1024) break;
    size /= 1024;
    unit = larger;
  }
  return absl::StrCat(absl::StripSuffix(absl::StrFormat("%.1f", size), ".0"), " ", unit);
}

std::string Printable(absl::string_view text) {
  std::string printable;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length = Decode(text, character);
    const absl::string_view bytes = text.substr(0, length < 0 ? 1 : length);
    if (length < 0 || IsUnprintable(character)) {
      printable += absl::CHexEscape(bytes);
    } else {
      printable.append(bytes.data(), bytes.size());
    }
    text.remove_prefix(bytes.size());
  }
  return printable;
}

std::string Quoted(absl::string_view text) {
  const absl::string_view shown = Truncated(text, 100);
  return absl::StrCat("\"", Printable(shown), shown.size() < text.size() ? "...\"" : "\"");
}

std::string JsonString(absl::string_view text) {
  // Printable text holds nothing else that JSON escapes.
  return absl::StrCat("\"", absl::StrReplaceAll(Printable(text), {{"\\", "\\\\"}, {"\"", "\\\""}}),
                      "\"");
}

absl::string_view WithoutByteOrderMark(absl::string_view text) {
  return absl::StripPrefix(text, "\xef\xbb\xbf");
}

std::optional<std::string> PercentDecoded(absl::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '%') {
      const absl::string_view hex = text.substr(i + 1, 2);
      const char* end = std::from_chars(hex.data(), hex.data() + hex.size(), byte, 16).ptr;
      if (end - hex.data() != 2) return std::nullopt;
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

bool IsUtf8(absl::string_view text) {
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length = absl::ascii_isascii(text[0]) ? 1 : Decode(text, character);
    if (length < 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

absl::string_view Truncated(absl::string_view text, size_t bytes) {
  if (text.size() <= bytes) return text;
  const auto continues_character = [&](size_t i) { return (text[i] & 0xc0) == 0x80; };
  while (bytes > 0 && continues_character(bytes)) --bytes;
  return text.substr(0, bytes);
}

}  // namespace sluice
