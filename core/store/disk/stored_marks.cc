#include "core/store/disk/stored_marks.h"

namespace sluice {
namespace {

// Wide enough for any time that an algorithm stores, and too narrow for its sums to overflow.
bool IsStorableTime(Micros time) { return time > -64 * kCentury && time < 64 * kCentury; }

}  // namespace

bool ApplyMarks(const State& marks, bool whole, const Algorithm& rule, Micros now, State& state) {
  const bool is_log = rule.keeps_log();
  if (!is_log && marks.size() > 1) return false;
  if (whole || marks.empty() || !is_log) state.Clear();
  for (size_t i = 0; i < marks.size(); ++i) {
    const Mark mark = marks[i];
    if (!IsStorableTime(mark.time) || !rule.IsValid(mark)) return false;
    if (is_log) {
      while (!state.empty() && state.time(state.size() - 1) >= mark.time) state.DropNewest();
      if (!whole) rule.ConvertState(state, rule, now);  // Expired marks go, as they did then.
      if (state.Sum() + mark.amount > 64 * kMaxUsage) return false;
    }
    state.Append(mark);
  }
  return true;
}

}  // namespace sluice
