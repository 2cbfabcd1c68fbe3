#ifndef SLUICE_CORE_BASE_CLOCK_H_
#define SLUICE_CORE_BASE_CLOCK_H_

#include "core/units.h"

namespace sluice {

// A source of the current time. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Micros Now() const = 0;
};

// Unix time as of its construction, advanced by a monotonic clock, so that steps of the wall
// clock do not move it.
class SteadyClock final : public Clock {
 public:
  SteadyClock();
  Micros Now() const override;

 private:
  Micros anchor_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_CLOCK_H_
