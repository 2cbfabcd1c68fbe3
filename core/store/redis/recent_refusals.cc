#include "core/store/redis/recent_refusals.h"

#include <algorithm>
#include <utility>

namespace sluice::redis {
namespace {

// About 20 MiB of usual ones.
constexpr size_t kMaxRefusals = 57'344;

}  // namespace

// When it is full, the half that were heard of longest ago go.
void RecentRefusals::Remember(const CounterId& counter, Refusal refusal, Micros now) {
  if (refusals_.size() >= kMaxRefusals) {
    std::vector<Micros> times;
    times.reserve(refusals_.size());
    for (const auto& [id, old] : refusals_) times.push_back(old.heard_at);
    const auto middle = times.begin() + kMaxRefusals / 2;
    std::nth_element(times.begin(), middle, times.end());
    absl::erase_if(refusals_, [&](const auto& old) { return old.second.heard_at <= *middle; });
  }
  refusal.heard_at = now;
  refusals_[counter] = std::move(refusal);
}

const RecentRefusals::Refusal* RecentRefusals::Find(const CounterId& counter, Micros now) const {
  const auto found = refusals_.find(counter);
  if (found == refusals_.end()) return nullptr;
  return now < found->second.heard_at + found->second.wait ? &found->second : nullptr;
}

}  // namespace sluice::redis
