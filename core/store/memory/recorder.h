#ifndef SLUICE_CORE_STORE_MEMORY_RECORDER_H_
#define SLUICE_CORE_STORE_MEMORY_RECORDER_H_

#include <cstddef>

#include "core/algorithms/algorithm.h"
#include "core/algorithms/state.h"
#include "core/policy/policy.h"
#include "core/store/memory/table.h"

namespace sluice {

// A counter's new state.
struct CounterChange {
  const LimitName& limit;
  const Algorithm& rule;
  CounterKey key;
  const State& state;  // Empty if the counter was erased.
  // How many of the newest marks to record. If that is not all of them, the old state gives the
  // rest: those that are earlier. So a long log need not be written out for each request.
  size_t marks;
};

// Hears of every change to a memory store, in an order that repeats them. Thread-safe.
class Recorder {
 public:
  virtual ~Recorder() = default;

  // Notes a change that this thread made. It commits its notes, together, before it lets go of
  // the counters' shards, so neither call may wait on a disk.
  virtual void Note(const CounterChange& change) = 0;
  virtual void Commit(Micros now) = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_RECORDER_H_
