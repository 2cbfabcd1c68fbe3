#ifndef SLUICE_CLIENT_REPLAY_LOG_TIME_H_
#define SLUICE_CLIENT_REPLAY_LOG_TIME_H_

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/units.h"

namespace sluice::replay {

// The error for a time that cannot be read. `what` is the time, or where it stands.
absl::Status NotATime(absl::string_view what);

// Each of these gives nothing for what is not a time from 1970 to 2150.

// A count since 1970 of seconds, or of milli-, micro- or nanoseconds, told apart by its size.
std::optional<Micros> TimeFromCount(long double count);

// Not thread-safe.
class TimeParser {
 public:
  // Reads "10/Oct/2026:13:55:36 -0700", RFC 3339 with a T or a space, or a count. Seconds may have
  // a fraction, and a time with no zone is UTC.
  std::optional<Micros> Parse(absl::string_view text);

 private:
  std::optional<Micros> StartOfMinute(absl::string_view minute, absl::string_view zone);

  // Reading a date takes longer than deciding a request, and a log's lines share their minutes.
  absl::flat_hash_map<std::string, std::optional<Micros>> minutes_;
  std::string key_;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_LOG_TIME_H_
