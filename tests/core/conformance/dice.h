#ifndef SLUICE_TESTS_CORE_CONFORMANCE_DICE_H_
#define SLUICE_TESTS_CORE_CONFORMANCE_DICE_H_

#include <cstdint>
#include <random>
#include <vector>

#include "core/policy/spec.h"
#include "tests/support/engine/driver.h"

namespace sluice::testing {

// Who calls, and what an override under `ip_prefix` may list.
inline constexpr const char* kClients[] = {"10.0.0.1", "10.0.0.2", "10.0.1.1"};
inline constexpr const char* kRanges[] = {"10.0.0.1",    "10.0.0.2",    "10.0.1.1",   "10.0.0.0/30",
                                          "10.0.0.0/24", "10.0.1.0/24", "10.0.0.0/16"};

// How large the numbers of a run are.
enum class Scale {
  kTiny,      // A few microseconds, so that calls often land on an edge.
  kEveryday,  // Up to 1,000 in up to 1,000,000 s, at times up to 10^9 s.
  kExtreme,   // Up to the limits on input.
};

// Random settings and calls, which favour the ends of each range. A seed gives the same ones on
// every machine.
class Dice {
 public:
  Dice(uint64_t seed, Scale scale) : random_(seed), scale_(scale) {}

  int64_t Between(int64_t least, int64_t most);
  bool OneIn(int64_t n) { return Between(1, n) == 1; }
  template <typename Choices>
  auto& Pick(Choices& choices) {
    return choices[Between(0, std::ssize(choices) - 1)];
  }

  // With `exact`, no sliding window is one that may round its times.
  Settings AnySettings(AlgorithmKind algorithm, bool exact = true);
  // Up to three policies of up to three limits.
  std::vector<PolicySpec> AnyPolicies(bool exact = true);
  // The last of `versions` with a change or two: to a limit's settings, to who has an override, or
  // to which limits and policies there are. Or else an earlier version.
  std::vector<PolicySpec> AnyEdit(const std::vector<std::vector<PolicySpec>>& versions,
                                  bool exact = true);
  Micros StartTime();

  // An Allow or an Adjust, at about `now`. It points into `policies`.
  Call AnyCall(const std::vector<PolicySpec>& policies, Micros now);

 private:
  // An end of the range, or a number with any count of digits.
  int64_t Spread(int64_t least, int64_t most);
  int64_t AnyAmount();
  LimitSpec AnyLimit(int64_t number, bool exact);
  Settings AnyChange(const Settings& settings, bool exact);
  OverrideSpec AnyOverride(const PolicySpec& policy, bool exact);
  void Edit(PolicySpec& policy, bool exact);
  Micros AnySpan();
  int64_t AnyCost(const Settings& settings);
  Micros AnyGap(const Settings& settings);

  std::mt19937_64 random_;
  Scale scale_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CORE_CONFORMANCE_DICE_H_
