#ifndef SLUICE_CORE_STORE_MEMORY_RECORDER_H_
#define SLUICE_CORE_STORE_MEMORY_RECORDER_H_

#include <cstdint>

#include "absl/types/span.h"
#include "core/algorithms/state.h"
#include "core/policy/policy.h"
#include "core/store/memory/definition.h"
#include "core/store/memory/shards.h"

namespace sluice {

// Whether a counter is one client's own, or is shared by those for whom there was no room.
enum class Part : uint8_t { kOwn, kOverflow };

// A counter's new state.
struct Change {
  uint32_t definition;  // An index into the latest definitions.
  Part part;
  CounterKey key;
  OverrideTag tag;
  // If false, the old state gives the new: drop its marks from the newest mark's time on, and add
  // that mark. So a long log need not be written out for each request.
  bool whole;
  const State* state;  // Empty if the counter was erased.
};

// Hears of every change to a memory store, in an order that repeats them. Thread-safe.
class Recorder {
 public:
  virtual ~Recorder() = default;

  // The definitions that hold from `now` on. No decision is under way.
  virtual void Define(absl::Span<const Definition* const> definitions, Micros now) = 0;

  // Notes a change that this thread made. It commits its notes, together, before it lets go of
  // the counters' shards.
  virtual void Note(const Change& change) = 0;
  virtual void Commit(Micros now) = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_RECORDER_H_
