#ifndef SLUICE_CORE_STORE_REDIS_TRANSACTION_H_
#define SLUICE_CORE_STORE_REDIS_TRANSACTION_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/decision/batch.h"
#include "core/store/redis/recent_refusals.h"
#include "core/store/redis/script_call.h"
#include "core/store/redis/undoer.h"

namespace sluice::redis {

// One check's counter in Redis, and what is known of it.
struct Part {
  Target target;
  std::optional<Reading> reading;
  // If its charge may have been made and can be undone.
  std::shared_ptr<Receipt> receipt;
  uint32_t entry = 0;
};

// Works out one request's decision from what Redis has shown of its counters. Not thread-safe.
class Transaction {
 public:
  // Counters as earlier requests of the batch are expected to leave them.
  using Expected = absl::flat_hash_map<CounterId, State>;

  // There is a part for each of the decision's checks.
  Transaction(const Request& request, Decision& decision, absl::Span<Part> parts)
      : request_(request), decision_(decision), parts_(parts) {}

  bool HasEveryReading() const;
  Micros LatestReading() const;
  // Whether the decision changes any counter.
  bool Records() const;

  // With a reading of every part from before its refund, decides as Redis is expected to. Returns
  // whether that rested on `expected`, which it brings up to date.
  bool Predict(Micros now, Expected& expected);
  // Decides with a reading of every part from the step that did so. Returns whether Redis recorded
  // just what the decision says.
  bool Conclude();
  // Refuses if what is known is enough for that, and otherwise gives the error.
  void ConcludeInPart(const absl::Status& failure, const RecentRefusals& refusals,
                      Micros local_now);
  // Adds what it takes to leave the counters as the decision says.
  void AddUndos(std::vector<Undo>& undos) const;

  // Refuses, and returns true, if Redis did so a moment ago and nothing would be recorded.
  bool RepeatRefusal(const RecentRefusals& refusals, Micros local_now);
  // Drops the refusals that the request may end, before it is sent.
  void ForgetRefusals(RecentRefusals& refusals) const;
  // Brings them up to date with Redis's decision.
  void UpdateRefusals(RecentRefusals& refusals, Micros local_now) const;

 private:
  // `find(i, state)` fills in the state of part i. Returns them all, as the decision leaves them.
  template <typename Find>
  auto DecideOn(Micros now, Find find);
  // Returns false if part i has no reading.
  bool RestoreReading(size_t i, Micros now, State& state);
  uint64_t Question() const;

  const Request& request_;
  Decision& decision_;
  const absl::Span<Part> parts_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_TRANSACTION_H_
