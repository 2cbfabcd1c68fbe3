#ifndef SLUICE_TESTS_SUPPORT_MANUAL_CLOCK_H_
#define SLUICE_TESTS_SUPPORT_MANUAL_CLOCK_H_

#include <atomic>

#include "core/base/clock.h"

namespace sluice::testing {

class ManualClock final : public Clock {
 public:
  explicit ManualClock(Micros now = 0) : now_(now) {}
  Micros Now() const override { return now_; }
  void Set(Micros now) { now_ = now; }

 private:
  std::atomic<Micros> now_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_MANUAL_CLOCK_H_
