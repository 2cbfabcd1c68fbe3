#ifndef SLUICE_CLIENT_BENCH_HISTOGRAM_H_
#define SLUICE_CLIENT_BENCH_HISTOGRAM_H_

#include <array>
#include <chrono>
#include <cstdint>

namespace sluice::bench {

// Counts latencies in a fixed space, each to within 1%.
class Histogram {
 public:
  void Add(std::chrono::nanoseconds latency);

  // The latency that `fraction` of them did not exceed, rounded up. 0 if there are none.
  std::chrono::nanoseconds Percentile(double fraction) const;

 private:
  // Each power of two is cut into 2^kFineBits buckets.
  static constexpr int kFineBits = 7;

  std::array<int64_t, (64 - kFineBits) << kFineBits> counts_{};
};

}  // namespace sluice::bench

#endif  // SLUICE_CLIENT_BENCH_HISTOGRAM_H_
