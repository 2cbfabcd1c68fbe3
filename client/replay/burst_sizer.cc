#include "client/replay/burst_sizer.h"

#include <algorithm>
#include <functional>

namespace sluice::replay {

void BurstSizer::Add(uint32_t client, int64_t cost, Micros time) {
  if (client >= buckets_.size()) buckets_.resize(client + 1);
  Bucket& bucket = buckets_[client];
  const absl::int128 left =
      std::max<absl::int128>(0, bucket.lacking - earned_ * (time - bucket.as_of));
  bucket.lacking = std::min(left + token_ * cost, token_ * kMaxUsage);
  bucket.as_of = time;
  if (bucket.lacking > token_ * bucket.most_tokens_lacking) {
    bucket.most_tokens_lacking = static_cast<int64_t>((bucket.lacking + token_ - 1) / token_);
  }
  bucket.most_tokens_lacking = std::max<int64_t>(1, bucket.most_tokens_lacking);
}

BurstAdvice BurstSizer::Advice() const {
  std::vector<int64_t> needs;
  for (const Bucket& bucket : buckets_) {
    if (bucket.most_tokens_lacking > 0) needs.push_back(bucket.most_tokens_lacking);
  }
  if (needs.empty()) return {};
  // Rounded down, so that no more than 1% of the clients need more.
  const auto last_served = needs.begin() + static_cast<ptrdiff_t>(needs.size() / 100);
  std::nth_element(needs.begin(), last_served, needs.end(), std::greater<>());
  return {.for_all = *std::max_element(needs.begin(), needs.end()), .for_99_percent = *last_served};
}

}  // namespace sluice::replay
