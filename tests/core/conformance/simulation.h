// The algorithms as they are defined rather than as they are computed: counted tokens, lists of
// accepted times, and the textbook average. They share no arithmetic with core, know no formula for
// a wait, and never forget.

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

  virtual Room RoomAt(Micros now) const = 0;
  virtual void Spend(int64_t cost, Micros now) = 0;
  virtual void Refund(int64_t amount, Micros now) = 0;
};

int64_t CapacityOf(const Settings& settings);

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CORE_CONFORMANCE_SIMULATION_H_
