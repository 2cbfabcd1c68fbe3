#include "client/bench/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace sluice::bench {

void Histogram::Add(std::chrono::nanoseconds latency) {
  const uint64_t nanos = std::max<int64_t>(latency.count(), 0);
  const uint64_t shift = std::bit_width(nanos >> (kFineBits + 1));
  ++counts_[(shift << kFineBits) + (nanos >> shift)];
}

std::chrono::nanoseconds Histogram::Percentile(double fraction) const {
  const int64_t total = std::accumulate(counts_.begin(), counts_.end(), int64_t{0});
  auto rank = static_cast<int64_t>(std::ceil(fraction * static_cast<double>(total)));
  uint64_t bucket = 0;
  while (rank > counts_[bucket]) rank -= counts_[bucket++];
  const uint64_t shift = std::max<uint64_t>(bucket >> kFineBits, 1) - 1;
  return std::chrono::nanoseconds(((bucket - (shift << kFineBits) + 1) << shift) - 1);
}

}  // namespace sluice::bench
