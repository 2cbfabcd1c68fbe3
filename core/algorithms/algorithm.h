#ifndef SLUICE_CORE_ALGORITHMS_ALGORITHM_H_
#define SLUICE_CORE_ALGORITHMS_ALGORITHM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/algorithms/state.h"
#include "core/units.h"

namespace sluice {

// The numbers are part of the stored formats.
enum class AlgorithmKind : uint8_t {
  kTokenBucket = 1,
  kSlidingWindow = 2,
  kFixedWindow = 3,
  kExponential = 4,
};

// An algorithm and its numbers: `limit` per `window`. A token bucket that earns one token each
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

// How much of a State an algorithm uses, so that a store can spend no more on it.
enum class StateShape : uint8_t {
  kTime,  // One mark, whose amount is always 0.
  kMark,  // One mark.
  kLog,   // Many marks.
};

// One rate-limiting rule, as pure functions of a counter's state, a cost and the time. Immutable,
// and so thread-safe. `now` is never earlier than the time of the state's last change.
class Algorithm {
 public:
  virtual ~Algorithm() = default;

  const Settings& settings() const { return settings_; }
  // The largest cost that can ever pass.
  int64_t capacity() const { return capacity_; }
  virtual StateShape shape() const = 0;

  // The shortest wait until `cost`, from 0 to capacity(), fits. 0 if it fits now.
  virtual Micros Wait(const State& state, int64_t cost, Micros now) const = 0;

  // Whether that wait is 0, which may be far cheaper to tell.
  virtual bool Fits(const State& state, int64_t cost, Micros now) const {
    return Wait(state, cost, now) == 0;
  }

  // The largest cost that fits now. 0 if the counter is overdrawn.
  virtual int64_t Remaining(const State& state, Micros now) const = 0;

  // The instant from which a state, which is not empty, behaves as an empty one does.
  virtual Micros FreshAt(const State& state) const = 0;

  // Records a positive cost of at most kMaxUsage, whether or not it fits.
  virtual void Spend(State& state, int64_t cost, Micros now) const = 0;

  // Gives back a positive amount, newest first, and never more than was spent.
  virtual void Refund(State& state, int64_t amount, Micros now) const = 0;

  // Rewrites a state that is live at `now` under `previous`, the same algorithm with other
  // numbers, so that it has used the same amount under these.
  virtual void Inherit(State& state, const Algorithm& previous, Micros now) const = 0;

  // The measured rate in cost per window, if the algorithm measures one.
  virtual std::optional<double> Rate(const State& /*state*/, Micros /*now*/) const {
    return std::nullopt;
  }

  // Whether a stored mark is one that this algorithm could have made.
  virtual bool IsValid(const Mark& mark) const = 0;

  // The rule in plain words, such as "at most 100 in any 1m".
  virtual std::string Describe() const = 0;

  bool IsFresh(const State& state, Micros now) const {
    return state.empty() || FreshAt(state) <= now;
  }

 protected:
  Algorithm(const Settings& settings, int64_t capacity)
      : settings_(settings), capacity_(capacity) {}

 private:
  Settings settings_;
  int64_t capacity_;
};

using AlgorithmPtr = std::shared_ptr<const Algorithm>;

// What the rest of the program knows of an algorithm.
struct AlgorithmEntry {
  AlgorithmKind kind;
  absl::string_view name;   // As a policy file spells it.
  absl::string_view alias;  // Another spelling, or empty.
  // The settings that a policy file may give it, separated by spaces.
  absl::string_view keys;
  absl::StatusOr<AlgorithmPtr> (*make)(const Settings&);
};

absl::Span<const AlgorithmEntry> Algorithms();

// Checks the settings. An error starts with the name of the setting at fault.
absl::StatusOr<AlgorithmPtr> MakeAlgorithm(const Settings& settings);

}  // namespace sluice

#endif  // SLUICE_CORE_ALGORITHMS_ALGORITHM_H_
