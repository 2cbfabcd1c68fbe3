#ifndef SLUICE_CORE_DECISION_DECIDE_H_
#define SLUICE_CORE_DECISION_DECIDE_H_

#include "core/algorithms/state.h"
#include "core/decision/batch.h"
#include "core/units.h"

namespace sluice {

// The rule that joins limits into one decision, for every store. `states[i]` is the state of the
// counter of `decision.checks[i]`. Checks them all, and only then changes any:
//
//  1. Each check's refund is given back.
//  2. The request passes if every enforced check fits and, if it has alternatives, one of those.
//  3. A check is charged its cost if the request passes and the check fits. Otherwise it is charged
//     only what was incurred or, under `count_refused`, the cost that it refused.
//
// Fills in the rest of the decision, and each check's `wait` and `spent`. kPeek changes no state,
// and kReset clears them all. kAdjust gets an error, and changes nothing, if it does not pass.
void Decide(const Request& request, State* const* states, Micros now, Decision& decision);

// The usage within which a check's cost must fit. An adjustment may overdraw a counter, but only as
// far as it keeps count: past that, a refund of the same amount would give back too much.
inline int64_t CeilingOf(const Request& request, const Check& check) {
  return request.action == Action::kAdjust ? check.algorithm->max_usage()
                                           : check.algorithm->capacity();
}

// Whether a check that does not fit is charged its cost all the same.
inline bool CountsRefusal(const Request& request, const Check& check) {
  return request.action == Action::kAllow && check.algorithm->settings().count_refused &&
         check.role != Role::kShadow && check.cost <= check.algorithm->capacity();
}

// Whether Decide may have changed the check's state.
inline bool Changed(const Request& request, const Check& check) {
  return check.spent > 0 || check.refund > 0 || request.action == Action::kReset;
}

}  // namespace sluice

#endif  // SLUICE_CORE_DECISION_DECIDE_H_
