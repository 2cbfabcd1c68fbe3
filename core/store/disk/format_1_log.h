// The log of disk format 1, repeated as release 0.1.0 did it. docs/storage.md has the layout.

#ifndef SLUICE_CORE_STORE_DISK_FORMAT_1_LOG_H_
#define SLUICE_CORE_STORE_DISK_FORMAT_1_LOG_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/algorithms/algorithm.h"
#include "core/policy/spec.h"
#include "core/store/disk/directory.h"
#include "core/store/disk/manifest.h"

namespace sluice::format_1 {

// A key is a shard in its top 9 bits, and below them a fingerprint's low bits XOR the tag.
inline constexpr int kShardShift = 55;

// An override's tag is a hash of its client or range. A limit's own settings have none.
inline constexpr uint64_t kNoTag = 0;

// The counters of one limit: those with its own settings, or else those with overrides'.
struct Definition {
  struct Counter {
    uint64_t tag = kNoTag;
    State state;
  };

  std::string policy;
  std::string limit;
  Scope scope = Scope::kClient;
  absl::flat_hash_map<uint64_t, AlgorithmPtr> rules;  // By tag.
  absl::flat_hash_map<uint64_t, Counter> counters;    // By key.
  // Whether it also had counters that were shared at the memory cap, which are passed over.
  bool overflowed = false;
};

struct Contents {
  Micros latest = 0;
  std::vector<Definition> definitions;
};

// What the log leaves in the shards whose number is `part` modulo `parts`.
absl::StatusOr<Contents> ReadLog(ReadableDirectory& directory, const Manifest& manifest,
                                 size_t part, size_t parts);

}  // namespace sluice::format_1

#endif  // SLUICE_CORE_STORE_DISK_FORMAT_1_LOG_H_
