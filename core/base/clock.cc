#include "core/base/clock.h"

#include <chrono>

namespace sluice {
namespace {

template <typename ChronoClock>
Micros ReadMicros() {
  return std::chrono::floor<std::chrono::microseconds>(ChronoClock::now().time_since_epoch())
      .count();
}

}  // namespace

SteadyClock::SteadyClock()
    : anchor_(ReadMicros<std::chrono::system_clock>() - ReadMicros<std::chrono::steady_clock>()) {}

Micros SteadyClock::Now() const { return anchor_ + ReadMicros<std::chrono::steady_clock>(); }

}  // namespace sluice
