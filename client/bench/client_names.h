#ifndef SLUICE_CLIENT_BENCH_CLIENT_NAMES_H_
#define SLUICE_CLIENT_BENCH_CLIENT_NAMES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/random/random.h"
#include "absl/random/zipf_distribution.h"
#include "client/bench/plan.h"

namespace sluice::bench {

// An endless supply of 14-byte names, such as "user0000048213". Uniform names come in a scattered
// order that visits every client once before it repeats.
class ClientNames {
 public:
  static constexpr int64_t kMaxClients = 10'000'000'000;

  ClientNames(int64_t clients, Distribution distribution);

  void Next(std::string& name);

 private:
  const uint64_t clients_;
  absl::InsecureBitGen random_;
  std::optional<absl::zipf_distribution<uint64_t>> zipf_;
  uint64_t position_;
  uint64_t stride_;
};

}  // namespace sluice::bench

#endif  // SLUICE_CLIENT_BENCH_CLIENT_NAMES_H_
