#ifndef SLUICE_CORE_STORE_MEMORY_BATCH_DECIDER_H_
#define SLUICE_CORE_STORE_MEMORY_BATCH_DECIDER_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "core/base/fingerprint.h"
#include "core/decision/batch.h"
#include "core/store/memory/counter_tables.h"
#include "core/store/memory/recorder.h"

namespace sluice {

// Decides one batch on the counter tables. A thread has one at a time.
//
// Requests are locked, prefetched and decided in groups, which overlap their cache misses and take
// a service-wide lock once between them. A group ends early at a shard that another thread holds.
class BatchDecider {
 public:
  // `recorder` may be null. `clock_time` is for the requests that carry no time.
  BatchDecider(CounterTables& tables, Recorder* recorder, Batch& batch, const FingerprintKey& key,
               Micros clock_time);

  bool done() const { return next_request_ == batch_.size(); }
  // It holds no lock when it returns.
  void DecideGroup();

 private:
  // Where a check's counter is.
  struct Location {
    uint64_t fingerprint;
    size_t shard;
    Table* table;  // Null until it is found.
  };
  // A check's counter while its request is decided.
  struct Loaded {
    Counter counter;
    bool has_new_rule = false;  // So it must be written whole, whatever the decision.
  };

  Location& LocationOf(const Check& check) const { return locations_[&check - checks_]; }
  Table* FindTable(const Check& check) const;
  void Prefetch(absl::Span<const Check> checks, bool is_lone) const;
  // Returns whether it recorded anything. `loaded` and `states` have room for every check.
  bool DecideRequest(size_t index, Micros now, Loaded* loaded, State** states);
  void Load(const Check& check, Micros now, Loaded& loaded) const;
  void TakeUpRule(const Check& check, Micros now, Loaded& loaded) const;

  CounterTables& tables_;
  Recorder* const recorder_;
  Batch& batch_;
  const Micros clock_time_;
  const Check* const checks_;
  Location* locations_;  // For each of the batch's checks.
  size_t next_request_ = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_BATCH_DECIDER_H_
