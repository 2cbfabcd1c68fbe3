#include "core/algorithms/algorithm.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/algorithms/exponential.h"
#include "core/algorithms/fixed_window.h"
#include "core/algorithms/sliding_window.h"
#include "core/algorithms/token_bucket.h"
#include "core/base/fingerprint.h"
#include "core/base/status_macros.h"

namespace sluice {
namespace {

template <typename... Numbers>
uint64_t IdOfNumbers(Numbers... numbers) {
  const std::array words = {static_cast<int64_t>(numbers)...};
  return StableId({reinterpret_cast<const char*>(words.data()), sizeof words});
}

}  // namespace

absl::Span<const AlgorithmEntry* const> Algorithms() {
  static constexpr std::array kEntries = {&kTokenBucketEntry, &kSlidingWindowEntry,
                                          &kFixedWindowEntry, &kExponentialEntry};
  return kEntries;
}

Algorithm::Algorithm(const Settings& settings, const StoredSettings& stored_settings,
                     int64_t capacity)
    : settings_(settings),
      stored_settings_(stored_settings),
      id_(IdOfNumbers(settings.algorithm, settings.limit, settings.window, settings.burst,
                      settings.aligned, settings.count_refused)),
      stored_id_(IdOfNumbers(settings.algorithm, stored_settings.scale, stored_settings.window)),
      capacity_(capacity) {}

void Algorithm::Rewind(State& state, Micros by, Micros /*now*/) const {
  State earlier;
  for (size_t i = 0; i < state.size(); ++i) earlier.Append({state.time(i) - by, state[i].amount});
  state = std::move(earlier);
}

bool AlgorithmEntry::Takes(absl::string_view key) const {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

absl::StatusOr<Settings> AlgorithmEntry::Resolve(const GivenSettings& given,
                                                 const GivenSettings& base) const {
  SLUICE_ASSIGN_OR_RETURN(Settings settings, resolve(given, base));
  settings.algorithm = kind;
  SLUICE_RETURN_IF_ERROR(MakeAlgorithm(settings).status());
  return settings;
}

absl::StatusOr<AlgorithmPtr> MakeAlgorithm(const Settings& settings) {
  if (settings.limit < 0 || settings.limit > kMaxAmount) {
    return SettingError("limit", "must be a whole number below 10^15, and not negative");
  }
  if (settings.window <= 0 || settings.window > kCentury) {
    return SettingError("window", "must be from 1us to 100 years");
  }
  for (const AlgorithmEntry* entry : Algorithms()) {
    if (entry->kind == settings.algorithm) return entry->make(settings);
  }
  return SettingError("algorithm", "is unknown");
}

}  // namespace sluice
