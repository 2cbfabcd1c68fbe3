#ifndef SLUICE_TESTS_CORE_CONFORMANCE_REFEREE_H_
#define SLUICE_TESTS_CORE_CONFORMANCE_REFEREE_H_

#include <memory>
#include <string>
#include <vector>

#include "core/policy/spec.h"
#include "tests/core/conformance/simulated_store.h"
#include "tests/support/engine/driver.h"

namespace sluice::testing {

// Makes calls on a limiter and on simulations of its counters, and fails the test where an answer
// is not what the simulations say. Peeks and refusals charge the simulations nothing, so any
// trace that they leave in the limiter shows in a later answer.
class Referee {
 public:
  // The driver has these policies, and must outlive it.
  Referee(const std::vector<PolicySpec>& policies, Driver& driver) : driver_(driver) {
    store_.Reload(policies, latest_);
  }

  void Reload(const std::vector<PolicySpec>& policies) {
    driver_.Reload(policies);
    store_.Reload(policies, latest_);
  }

  // Makes an Allow or an Adjust. Returns the time at which to retry it, if it was told to wait,
  // and otherwise the time at which it was decided.
  Micros Play(const Call& call);

 private:
  // What a call asks of one counter.
  struct Demand {
    std::string policy;
    const LimitSpec* limit;
    std::shared_ptr<Simulation>* place;
    std::shared_ptr<Simulation> counter;
    uint64_t charges = 0;
    int64_t cost = 0;
    bool fits = true;

    bool IsHopeless() const { return cost > CapacityOf(counter->settings()); }
  };

  std::vector<Demand> DemandsOf(const Call& call, Micros now);
  void Adjust(const Call& call, const std::vector<Demand>& demands, Micros now);
  void Record(const Demand& demand, Micros now);
  void ProbeWait(Call call, Micros due);

  static const LimitAnswer& Find(const Answer& answer, const Demand& demand);
  static void CheckAnswer(const Answer& answer, const std::vector<Demand>& demands, Micros now);
  static void CheckRemaining(const Answer& answer, const std::vector<Demand>& demands, Micros now);
  static void CheckLimit(const LimitAnswer& answer, const Demand& demand, Micros now);

  Driver& driver_;
  SimulatedStore store_;
  Micros latest_ = 0;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CORE_CONFORMANCE_REFEREE_H_
