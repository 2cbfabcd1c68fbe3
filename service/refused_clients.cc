#include "service/refused_clients.h"

#include <algorithm>
#include <mutex>

#include "absl/hash/hash.h"
#include "core/base/text.h"

namespace sluice {

void RefusedClients::Add(absl::string_view policy, absl::string_view client) {
  const uint64_t hash = absl::HashOf(policy, client);
  Slot& slot = slots_[hash % slots_.size()];
  const std::lock_guard lock(slot.lock);
  if (slot.hash != hash) {
    if (slot.votes-- > 0) return;
    slot.hash = hash;
    slot.votes = 0;
    slot.entry.refusals = 0;
    slot.entry.policy.assign(policy.data(), policy.size());
    client = Truncated(client, kMaxNameBytes);
    slot.entry.client.assign(client.data(), client.size());
  }
  ++slot.votes;
  ++slot.entry.refusals;
}

std::vector<RefusedClients::Entry> RefusedClients::Top(size_t count) const {
  std::vector<Entry> entries;
  for (const Slot& slot : slots_) {
    const std::lock_guard lock(slot.lock);
    if (slot.entry.refusals > 0) entries.push_back(slot.entry);
  }
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.refusals > b.refusals; });
  entries.resize(std::min(count, entries.size()));
  return entries;
}

}  // namespace sluice
