#ifndef SLUICE_TESTS_CORE_CONFORMANCE_SIMULATED_STORE_H_
#define SLUICE_TESTS_CORE_CONFORMANCE_SIMULATED_STORE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "core/policy/spec.h"
#include "tests/core/conformance/simulation.h"

namespace sluice::testing {

// Whose counter a charge meets and under which settings, as docs/policies.md words it. It shares no
// code with core, and goes through every possible client at each reload.
class SimulatedStore {
 public:
  struct Counter {
    // Where the store keeps it. A counter that has run out stays there until `simulation` is
    // changed.
    std::shared_ptr<Simulation>* place;
    std::shared_ptr<Simulation> simulation;
  };

  // `now` is the time of the latest change to any counter.
  void Reload(const std::vector<PolicySpec>& policies, Micros now);
  const PolicySpec& policy(absl::string_view name) const;

  // None if the caller is `unlimited`. `latest` is as for Reload.
  std::optional<Counter> Read(const PolicySpec& policy, const LimitSpec& limit,
                              absl::string_view caller, Micros now, Micros latest);

 private:
  // The policy, the limit, and the client, which is empty for the whole service.
  using Name = std::tuple<std::string, std::string, std::string>;
  struct Epoch {
    Settings settings;
    Micros since;
  };

  std::vector<PolicySpec> policies_;
  std::map<Name, Epoch> epochs_;
  std::map<std::pair<Name, AlgorithmKind>, std::shared_ptr<Simulation>> counters_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CORE_CONFORMANCE_SIMULATED_STORE_H_
