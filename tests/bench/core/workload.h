#ifndef SLUICE_TESTS_BENCH_CORE_WORKLOAD_H_
#define SLUICE_TESTS_BENCH_CORE_WORKLOAD_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/limiter/limiter.h"
#include "core/store/memory/memory_store.h"

namespace sluice::bench {

// The 14-byte name of client `number`.
std::string ClientName(int64_t number);

// Names of `clients` clients, laid out in random order so that reading them costs almost nothing.
// Any `clients` in a row from the start hold each once.
class Names {
 public:
  // The same object while the count stays the same.
  static const Names& Of(int64_t clients);

  absl::string_view operator[](size_t i) const { return {&text_[i * kBytes], kBytes}; }
  // The name at `cursor`, which then moves on, and wraps around.
  absl::string_view Next(size_t& cursor) const {
    if (++cursor * kBytes == text_.size()) cursor = 0;
    return (*this)[cursor];
  }

 private:
  static constexpr size_t kBytes = 14;
  explicit Names(int64_t clients);

  int64_t clients_;
  std::string text_;
};

// A limiter with one policy, in memory.
std::unique_ptr<Limiter> MakeLimiter(PolicySpec policy, const MemoryOptions& options = {});

// This process's resident memory.
int64_t ResidentBytes();

// The per-client limits that are compared, by name. Each has a form that accepts a client many
// times and keeps its state meanwhile, and one that accepts one charge of 10 and then refuses.
struct Contender {
  std::string name;
  Settings accepting;
  Settings refusing;
};
std::vector<Contender> Contenders(int64_t clients);

}  // namespace sluice::bench

#endif  // SLUICE_TESTS_BENCH_CORE_WORKLOAD_H_
