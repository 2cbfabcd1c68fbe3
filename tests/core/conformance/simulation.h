// The algorithms as they are defined rather than as they are computed: counted tokens, lists of
// accepted times, and the textbook average. They share no arithmetic with core, know no formula for
// a wait, and forget only at a change of settings.

#ifndef SLUICE_TESTS_CORE_CONFORMANCE_SIMULATION_H_
#define SLUICE_TESTS_CORE_CONFORMANCE_SIMULATION_H_

#include <cstdint>
#include <memory>

#include "core/algorithms/algorithm.h"
#include "core/units.h"

namespace sluice::testing {

// The largest cost that fits, which is negative for an overdrawn counter. The two are equal but
// where the rounding of an exponential limit's rate decides.
struct Room {
  int64_t surely = 0;
  int64_t possibly = 0;
};

// One counter.
class Simulation {
 public:
  static std::unique_ptr<Simulation> Of(const Settings& settings);
  virtual ~Simulation() = default;

  const Settings& settings() const { return settings_; }

  virtual Room RoomAt(Micros now) const = 0;
  // Whether it could keep count if `amount` more were used.
  virtual bool CanCount(int64_t amount, Micros now) const;
  // Whether all that was used has come back.
  virtual bool HasRunOut(Micros now) const;

  virtual void Spend(int64_t cost, Micros now) = 0;
  virtual void Refund(int64_t amount, Micros now) = 0;
  // Goes on under other settings of the same algorithm, from a moment at which it has not run out.
  virtual void CarryOver(const Settings& next, Micros moment) = 0;

 protected:
  explicit Simulation(const Settings& settings) : settings_(settings) {}

  Settings settings_;
};

int64_t CapacityOf(const Settings& settings);

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CORE_CONFORMANCE_SIMULATION_H_
