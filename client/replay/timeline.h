#ifndef SLUICE_CLIENT_REPLAY_TIMELINE_H_
#define SLUICE_CLIENT_REPLAY_TIMELINE_H_

#include <cstddef>

#include "client/replay/report.h"
#include "core/units.h"

namespace sluice::replay {

inline constexpr size_t kMaxSteps = 360;

// The step that holds `time`, which is no earlier than any before it. The steps are lengthened as
// needed to keep them within kMaxSteps.
Timeline::Step& StepAt(Timeline& timeline, Micros time);

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_TIMELINE_H_
