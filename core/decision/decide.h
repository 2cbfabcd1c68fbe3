#ifndef SLUICE_CORE_DECISION_DECIDE_H_
#define SLUICE_CORE_DECISION_DECIDE_H_

#include "absl/types/span.h"
#include "core/algorithms/state.h"
#include "core/decision/batch.h"
#include "core/units.h"

namespace sluice {

// The rule that joins limits into one decision, for every store. `states[i]` is the state of the
// counter of `checks[i]`. Checks them all, and only then changes any:
//
//  1. Each check's refund is given back.
//  2. The request passes if every enforced check fits and, if it has alternatives, one of those.
//  3. A check is charged its cost if the request passes and the check fits. Otherwise it is charged
//     only what was incurred or, under `count_refused`, the cost that it refused.
//
// Fills in the request's decision, and each check's `wait` and `spent`. kPeek changes no state, and
// kReset clears them all.
void Decide(Request& request, absl::Span<Check> checks, State* const* states, Micros now);

// Whether a check that does not fit is charged its cost all the same.
inline bool CountsRefusal(const Check& check) {
  return check.algorithm->settings().count_refused && check.role != Role::kShadow &&
         check.cost <= check.algorithm->capacity();
}

// Whether Decide may have changed the check's state.
inline bool Changed(const Request& request, const Check& check) {
  return check.spent > 0 || check.refund > 0 || request.action == Action::kReset;
}

}  // namespace sluice

#endif  // SLUICE_CORE_DECISION_DECIDE_H_
