#ifndef SLUICE_CORE_ENVOY_UNIT_H_
#define SLUICE_CORE_ENVOY_UNIT_H_

#include <array>

#include "absl/strings/string_view.h"
#include "core/units.h"

namespace sluice::envoy {

// A window's length, as Envoy's protocol and rule files name it.
struct Unit {
  int number;  // On the wire.
  absl::string_view name;
  Micros length;
};

// In the order of their numbers, which start at 1.
inline constexpr std::array<Unit, 7> kUnits = {{
    {1, "second", kSecond},
    {2, "minute", kMinute},
    {3, "hour", kHour},
    {4, "day", kDay},
    {5, "month", 30 * kDay},
    {6, "year", 365 * kDay},
    {7, "week", 7 * kDay},
}};

}  // namespace sluice::envoy

#endif  // SLUICE_CORE_ENVOY_UNIT_H_
