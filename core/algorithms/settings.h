#ifndef SLUICE_CORE_ALGORITHMS_SETTINGS_H_
#define SLUICE_CORE_ALGORITHMS_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/units.h"

namespace sluice {

// The numbers are part of the stored formats.
enum class AlgorithmKind : uint8_t {
  kTokenBucket = 1,
  kSlidingWindow = 2,
  kFixedWindow = 3,
  kExponential = 4,
};

// An algorithm and its settings: `limit` per `window`. A token bucket that earns one token each
// `refill_every` has a limit of 1 and that window.
struct Settings {
  AlgorithmKind algorithm = AlgorithmKind::kTokenBucket;
  int64_t limit = 0;
  Micros window = 0;
  int64_t burst = 0;           // Token bucket only.
  bool aligned = false;        // Fixed window only.
  bool count_refused = false;  // Exponential only.

  bool operator==(const Settings&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Settings& s) {
    return H::combine(std::move(hash), s.algorithm, s.limit, s.window, s.burst, s.aligned,
                      s.count_refused);
  }
};

// The part of the settings that gives a counter's state its meaning, such as a bucket's rate. A
// state is converted when these change. Each algorithm says what the two numbers are.
struct StoredSettings {
  int64_t scale = 0;
  int64_t window = 0;
};

// Settings as their author wrote them, before defaults.
struct GivenSettings {
  std::optional<int64_t> limit;
  std::optional<Micros> window;
  std::optional<int64_t> burst;
  std::optional<Micros> refill_every;
  std::optional<bool> aligned;
  std::optional<bool> count_refused;

  // These, and `base`'s for those that are not given. That is how an override changes a limit.
  GivenSettings Over(const GivenSettings& base) const;
};

// The settings of an algorithm that needs a `limit` and a `window`, and has no default for either.
absl::StatusOr<Settings> ResolveLimitPerWindow(const GivenSettings& given,
                                               const GivenSettings& base);

// INVALID_ARGUMENT, reading "SETTING PROBLEM". ProblemOf gives the two parts back, so that a file's
// reader can point at the setting's line.
struct SettingProblem {
  std::string setting;
  std::string problem;
};
absl::Status SettingError(absl::string_view setting, absl::string_view problem);
absl::Status MissingSettingError(absl::string_view setting, absl::string_view example);
std::optional<SettingProblem> ProblemOf(const absl::Status& error);

}  // namespace sluice

#endif  // SLUICE_CORE_ALGORITHMS_SETTINGS_H_
