#ifndef SLUICE_CORE_STORE_REDIS_RECENT_REFUSALS_H_
#define SLUICE_CORE_STORE_REDIS_RECENT_REFUSALS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/store/redis/script_call.h"

namespace sluice::redis {

// The counters that have lately refused a request, as Redis showed them. A client that asks again
// and again is answered from here, and a refusal holds while Redis is down. Not thread-safe.
class RecentRefusals {
 public:
  struct Refusal {
    uint64_t question = 0;  // A hash of all that the request asked.
    // For each of its checks. With very many, only for the one that refused.
    std::vector<Reading> readings;
    size_t refused_by = 0;
    uint64_t stored_id = 0;  // As in Algorithm, for that check.
    Micros wait = 0;
    Micros heard_at = 0;  // By this server's clock.
  };

  bool empty() const { return refusals_.empty(); }
  void Remember(const CounterId& counter, Refusal refusal, Micros now);
  void Forget(const CounterId& counter) { refusals_.erase(counter); }
  // Null if the counter has none whose wait is still running.
  const Refusal* Find(const CounterId& counter, Micros now) const;

 private:
  absl::flat_hash_map<CounterId, Refusal> refusals_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_RECENT_REFUSALS_H_
