#ifndef SLUICE_CORE_ALGORITHMS_ALGORITHM_H_
#define SLUICE_CORE_ALGORITHMS_ALGORITHM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/algorithms/settings.h"
#include "core/algorithms/state.h"
#include "core/units.h"

namespace sluice {

class Algorithm;
using AlgorithmPtr = std::shared_ptr<const Algorithm>;

// One rate-limiting rule, as pure functions of a counter's state, a cost and the time. Immutable,
// and so thread-safe. `now` is never earlier than the time of the state's last change.
class Algorithm : public std::enable_shared_from_this<Algorithm> {
 public:
  virtual ~Algorithm() = default;

  const Settings& settings() const { return settings_; }
  AlgorithmKind kind() const { return settings_.algorithm; }
  const StoredSettings& stored_settings() const { return stored_settings_; }
  // Stable hashes: of the settings, and of the kind with the stored settings.
  uint64_t id() const { return id_; }
  uint64_t stored_id() const { return stored_id_; }

  // The largest cost that can ever pass.
  int64_t capacity() const { return capacity_; }
  // The most that an overdrawn counter can keep count of.
  virtual int64_t max_usage() const { return kMaxUsage; }
  // Whether a state is many marks rather than one, and whether an amount is a double's bits.
  virtual bool keeps_log() const { return false; }
  virtual bool has_real_amounts() const { return false; }

  // Whether the usage would be at most `ceiling` with `cost`, from 0 to `ceiling`, added now.
  virtual bool Fits(const State& state, int64_t cost, int64_t ceiling, Micros now) const = 0;

  // The shortest wait until `cost`, from 0 to capacity(), fits in the capacity. 0 if it does now.
  virtual Micros Wait(const State& state, int64_t cost, Micros now) const = 0;

  // The largest cost that fits now. 0 if the counter is overdrawn.
  virtual int64_t Remaining(const State& state, Micros now) const = 0;

  // How much of the limit is used, with fractions, and past the capacity if it is overdrawn.
  virtual double Used(const State& state, Micros now) const = 0;

  // The instant from which a state, which is not empty, behaves as an empty one does.
  virtual Micros FreshAt(const State& state) const = 0;

  // Records a positive cost of at most kMaxUsage, whether or not it fits.
  virtual void Spend(State& state, int64_t cost, Micros now) const = 0;

  // Gives back a positive amount, newest first, and never more than was spent.
  virtual void Refund(State& state, int64_t amount, Micros now) const = 0;

  // Rewrites a state that is live at `now` under `previous`, the same algorithm with other
  // settings, so that it has used the same amount under these.
  virtual void ConvertState(State& state, const Algorithm& previous, Micros now) const = 0;

  // Rewrites a live state for a clock that was set back `by` so much, and now reads `now`.
  virtual void Rewind(State& state, Micros by, Micros now) const;

  // The measured rate in cost per window, if the algorithm measures one.
  virtual std::optional<double> Rate(const State& /*state*/, Micros /*now*/) const {
    return std::nullopt;
  }

  // If every counter starts afresh at the same instants, the time until the next of them.
  virtual std::optional<Micros> UntilBoundary(Micros /*now*/) const { return std::nullopt; }

  // The time in which the whole capacity is earned, rounded up.
  virtual Micros QuotaWindow() const { return settings_.window; }

  // The rule for a request that brings a limit of its own. Only some algorithms take one.
  virtual AlgorithmPtr WithLimit(int64_t /*limit*/) const { return shared_from_this(); }

  // Whether a stored mark is one that this algorithm could have made.
  virtual bool IsValid(const Mark& mark) const = 0;

  // The rule in plain words, such as "at most 100 in any 1m".
  virtual std::string Describe() const = 0;

  bool IsFresh(const State& state, Micros now) const {
    return state.empty() || FreshAt(state) <= now;
  }

 protected:
  Algorithm(const Settings& settings, const StoredSettings& stored_settings, int64_t capacity);

 private:
  Settings settings_;
  StoredSettings stored_settings_;
  uint64_t id_;
  uint64_t stored_id_;
  int64_t capacity_;
};

// What the rest of the program knows of an algorithm. Each one's file defines its own.
struct AlgorithmEntry {
  AlgorithmKind kind;
  absl::string_view name;                    // As a policy file spells it, and its Lua file's.
  absl::string_view alias;                   // Another spelling, or empty.
  absl::Span<const absl::string_view> keys;  // The settings that a file may give it.
  // Fills in defaults, all but the kind. `base` is the limit's own settings under an override.
  absl::StatusOr<Settings> (*resolve)(const GivenSettings& given, const GivenSettings& base);
  // Is called once the limit and the window are known to be in bounds.
  absl::StatusOr<AlgorithmPtr> (*make)(const Settings&);

  bool Takes(absl::string_view key) const;
  // The checked whole of what was given.
  absl::StatusOr<Settings> Resolve(const GivenSettings& given,
                                   const GivenSettings& base = {}) const;
};

absl::Span<const AlgorithmEntry* const> Algorithms();

// Checks the settings. An error is a SettingError.
absl::StatusOr<AlgorithmPtr> MakeAlgorithm(const Settings& settings);

}  // namespace sluice

#endif  // SLUICE_CORE_ALGORITHMS_ALGORITHM_H_
