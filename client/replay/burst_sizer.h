#ifndef SLUICE_CLIENT_REPLAY_BURST_SIZER_H_
#define SLUICE_CLIENT_REPLAY_BURST_SIZER_H_

#include <cstdint>
#include <vector>

#include "absl/numeric/int128.h"
#include "client/replay/report.h"
#include "core/algorithms/algorithm.h"
#include "core/units.h"

namespace sluice::replay {

// Finds the burst that each client needed at a token bucket's rate. A bucket with no bottom accepts
// everything, and one of burst B does the same exactly if the first never lacks more than B tokens.
class BurstSizer {
 public:
  explicit BurstSizer(const Settings& bucket) : earned_(bucket.limit), token_(bucket.window) {}

  // Requests come in time order.
  void Add(uint32_t client, int64_t cost, Micros time);

  BurstAdvice Advice() const;

 private:
  struct Bucket {
    absl::int128 lacking = 0;
    Micros as_of = 0;
    int64_t most_tokens_lacking = 0;  // At least 1 for a client that has come.
  };

  // Amounts are in parts of a token, so that uneven rates are exact: the parts earned in each
  // microsecond, and the parts in a token.
  absl::int128 earned_;
  absl::int128 token_;
  std::vector<Bucket> buckets_;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_BURST_SIZER_H_
