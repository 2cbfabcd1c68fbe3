// The unit of time, and the bounds on every input. Together the bounds keep each time and count
// below 2^53, where a Redis script's numbers are still exact.

#ifndef SLUICE_CORE_UNITS_H_
#define SLUICE_CORE_UNITS_H_

#include <cstddef>
#include <cstdint>

namespace sluice {

// A span of time, or an instant counted from the Unix epoch.
using Micros = int64_t;

inline constexpr Micros kMillisecond = 1'000;
inline constexpr Micros kSecond = 1'000 * kMillisecond;
inline constexpr Micros kMinute = 60 * kSecond;
inline constexpr Micros kHour = 60 * kMinute;
inline constexpr Micros kDay = 24 * kHour;

// Whole seconds, rounded up, so that nobody is told to retry too soon.
constexpr int64_t SecondsUp(Micros duration) { return (duration + kSecond - 1) / kSecond; }

// The longest window, and the wait reported for a cost that can never fit.
inline constexpr Micros kCentury = 36'525 * kDay;
// 2150-01-01T00:00:00Z.
inline constexpr Micros kLatestTime = 5'680'281'600 * kSecond;

// The largest burst, limit or adjustment.
inline constexpr int64_t kMaxAmount = 999'999'999'999'999;
// Adjustments can overdraw a counter. Its count stops growing here.
inline constexpr int64_t kMaxUsage = 4'000'000'000'000'000;

inline constexpr size_t kMaxClientBytes = 4096;
inline constexpr size_t kMaxCharges = 64;
inline constexpr size_t kMaxBatch = 4096;
// A charge makes a check for each limit of its policy. These bound one batch's time and reply.
inline constexpr size_t kMaxBatchChecks = 2 * kMaxCharges * kMaxBatch;
inline constexpr size_t kMaxDetailedChecks = 65'536;
inline constexpr size_t kMaxMessageBytes = size_t{4} << 20;
inline constexpr size_t kMaxPolicyFileBytes = size_t{16} << 20;

}  // namespace sluice

#endif  // SLUICE_CORE_UNITS_H_
