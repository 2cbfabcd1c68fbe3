#ifndef SLUICE_CORE_STORE_REDIS_KEY_LAYOUT_H_
#define SLUICE_CORE_STORE_REDIS_KEY_LAYOUT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/algorithms/algorithm.h"
#include "core/store/redis/options.h"

namespace sluice::redis {

// A cluster's keys are gathered into this many groups, each of them one slot. Few enough that
// concurrent requests often share a script call, and enough to spread evenly over the nodes.
inline constexpr size_t kGroups = 256;

// Groups are evenly spaced among the slots.
int SlotOfGroup(size_t group);

// The name of a counter within its group.
struct CounterId {
  AlgorithmKind algorithm = AlgorithmKind::kTokenBucket;
  uint64_t limit = 0;   // As in LimitName.
  uint64_t client = 0;  // 0 for a service-wide limit.

  bool operator==(const CounterId&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const CounterId& id) {
    return H::combine(std::move(hash), id.limit, id.client);
  }
};

absl::Status CheckPrefix(absl::string_view prefix);

// The names of the keys, which docs/cluster.md describes. A change to them, or to what the script
// keeps in them, needs a new version in the names.
class KeyLayout {
 public:
  explicit KeyLayout(const RedisOptions& options);

  std::string CounterKey(size_t group, const CounterId& id) const;
  // These two exist under the caller's clock only.
  std::string ClockKey(size_t group) const { return Key(group, "clock"); }
  std::string DueKey(size_t group) const { return Key(group, "due"); }
  std::string ReceiptKey(size_t group, absl::string_view id) const;
  // These two are in group 0.
  std::string SecretKey() const { return Key(0, "secret"); }
  std::string PlacementsKey() const { return Key(0, "placements"); }

 private:
  std::string Key(size_t group, absl::string_view name) const;

  std::string start_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_KEY_LAYOUT_H_
