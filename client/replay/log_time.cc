#include "client/replay/log_time.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace sluice::replay {
namespace {

constexpr size_t kRememberedMinutes = 4096;

// Removes "SS" or "SS.fff" from the front of `text`. Digits past the sixth are dropped.
std::optional<Micros> TakeSeconds(absl::string_view& text) {
  const auto is_digit = [&](size_t i) { return i < text.size() && absl::ascii_isdigit(text[i]); };
  if (!is_digit(0) || !is_digit(1) || is_digit(2)) return std::nullopt;
  Micros seconds = ((text[0] - '0') * 10 + (text[1] - '0')) * kSecond;
  size_t end = 2;
  if (is_digit(3) && (text[2] == '.' || text[2] == ',')) {
    Micros place = kSecond;
    for (end = 3; is_digit(end); ++end) seconds += (text[end] - '0') * (place /= 10);
  }
  text.remove_prefix(end);
  // 60 is a leap second.
  return seconds < 61 * kSecond ? std::optional(seconds) : std::nullopt;
}

}  // namespace

absl::Status NotATime(absl::string_view what) {
  return absl::InvalidArgumentError(
      absl::StrCat(what,
                   " is not a time from 1970 to 2150, like 10/Oct/2026:13:55:36 -0700, "
                   "2026-10-10T13:55:36Z or 1791640536"));
}

std::optional<Micros> TimeFromCount(long double count) {
  // Each finer unit is taken to start in 1973, far above the last count of the one before.
  const long double micros = count < 1e11L   ? count * 1e6L
                             : count < 1e14L ? count * 1e3L
                             : count < 1e17L ? count
                                             : count / 1e3L;
  if (micros >= 0 && micros <= kLatestTime) return std::llround(micros);
  return std::nullopt;
}

std::optional<Micros> TimeParser::Parse(absl::string_view text) {
  // Where the seconds start in "10/Oct/2026:13:55:36" and in "2026-10-10T13:55:36".
  const size_t split = text.size() > 2 && text[2] == '/' ? 18 : 17;
  if (text.size() <= split || text[split - 1] != ':') {
    double count = 0;
    return absl::SimpleAtod(text, &count) ? TimeFromCount(count) : std::nullopt;
  }
  absl::string_view zone = text.substr(split);
  const std::optional<Micros> seconds = TakeSeconds(zone);
  if (!seconds) return std::nullopt;
  const std::optional<Micros> minute = StartOfMinute(text.substr(0, split), zone);
  if (!minute || *minute < 0 || *minute > kLatestTime - *seconds) return std::nullopt;
  return *minute + *seconds;
}

std::optional<Micros> TimeParser::StartOfMinute(absl::string_view minute, absl::string_view zone) {
  if (zone.size() > sizeof " +00:00") return std::nullopt;
  key_.assign(minute.data(), minute.size()).append(zone.data(), zone.size());
  if (const auto found = minutes_.find(key_); found != minutes_.end()) return found->second;

  if (minutes_.size() == kRememberedMinutes) minutes_.clear();
  std::optional<Micros>& start = minutes_[key_];
  const std::string zoned = absl::StrCat(minute, zone.empty() || zone == " UTC" ? "Z" : zone);
  for (const char* format :
       {"%d/%b/%Y:%H:%M: %Ez", "%Y-%m-%d%ET%H:%M: %Ez", "%Y-%m-%d %H:%M: %Ez"}) {
    absl::Time time;
    if (absl::ParseTime(format, zoned, &time, nullptr)) return start = absl::ToUnixMicros(time);
  }
  return start;
}

}  // namespace sluice::replay
