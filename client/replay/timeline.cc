#include "client/replay/timeline.h"

#include <utility>

namespace sluice::replay {
namespace {

// Each length is a multiple of the one before, so that steps merge whole.
Micros NextLength(Micros step) {
  for (const Micros length : {2 * kSecond, 10 * kSecond, 30 * kSecond, kMinute, 5 * kMinute,
                              10 * kMinute, 30 * kMinute, kHour, 3 * kHour, 6 * kHour}) {
    if (length > step) return length;
  }
  return 2 * step;
}

void Coarsen(Timeline& timeline) {
  Timeline coarse{.step = NextLength(timeline.step)};
  Micros time = timeline.start;
  for (const Timeline::Step& step : timeline.steps) {
    Timeline::Step& merged = StepAt(coarse, time);
    merged.allowed += step.allowed;
    merged.refused += step.refused;
    time += timeline.step;
  }
  timeline = std::move(coarse);
}

}  // namespace

Timeline::Step& StepAt(Timeline& timeline, Micros time) {
  if (timeline.steps.empty()) timeline.start = time - time % timeline.step;
  while (time >= timeline.start + timeline.step * static_cast<Micros>(timeline.steps.size())) {
    if (timeline.steps.size() == kMaxSteps) {
      Coarsen(timeline);
    } else {
      timeline.steps.emplace_back();
    }
  }
  return timeline.steps.back();
}

}  // namespace sluice::replay
