// What is common to reading the counters of every format.

#ifndef SLUICE_CORE_STORE_DISK_STORED_MARKS_H_
#define SLUICE_CORE_STORE_DISK_STORED_MARKS_H_

#include <cstdint>

#include "core/algorithms/algorithm.h"
#include "core/algorithms/state.h"
#include "core/store/disk/bytes.h"

namespace sluice {

// Whether a record could have been written at this time.
inline bool IsRecordTime(Micros time) { return time >= 0 && time <= kLatestTime + kCentury; }

// Reads a mark's time, which is written as its distance from the one before.
inline Micros GetMarkTime(ByteReader& reader, Micros& last_time) {
  return last_time = static_cast<Micros>(static_cast<uint64_t>(last_time) +
                                         static_cast<uint64_t>(reader.GetSigned()));
}

// Repeats a change that was recorded at `now`: `marks` replace the state if they are `whole`, and
// otherwise its marks from their time on. False, and the state is left valid, if `rule` cannot have
// made them.
bool ApplyMarks(const State& marks, bool whole, const Algorithm& rule, Micros now, State& state);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_STORED_MARKS_H_
