#include "core/algorithms/algorithm.h"

#include "core/algorithms/exponential.h"
#include "core/algorithms/fixed_window.h"
#include "core/algorithms/sliding_window.h"
#include "core/algorithms/token_bucket.h"

namespace sluice {

absl::Span<const AlgorithmEntry> Algorithms() {
  using Kind = AlgorithmKind;
  static constexpr AlgorithmEntry kEntries[] = {
      {Kind::kTokenBucket, "token_bucket", "gcra", "burst refill_every limit window",
       MakeTokenBucket},
      {Kind::kSlidingWindow, "sliding_window", "", "limit window", MakeSlidingWindow},
      {Kind::kFixedWindow, "fixed_window", "", "limit window aligned", MakeFixedWindow},
      {Kind::kExponential, "exponential", "", "limit window count_refused", MakeExponential},
  };
  return kEntries;
}

absl::StatusOr<AlgorithmPtr> MakeAlgorithm(const Settings& settings) {
  if (settings.limit < 0 || settings.limit > kMaxAmount) {
    return absl::InvalidArgumentError("limit must be a whole number below 10^15, and not negative");
  }
  if (settings.window <= 0 || settings.window > kCentury) {
    return absl::InvalidArgumentError("window must be from 1us to 100 years");
  }
  for (const AlgorithmEntry& entry : Algorithms()) {
    if (entry.kind == settings.algorithm) return entry.make(settings);
  }
  return absl::InvalidArgumentError("algorithm is unknown");
}

}  // namespace sluice
