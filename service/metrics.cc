#include "service/metrics.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace sluice {
namespace {

// Adds to counters that threads share. A batch tends to hit the same few, so it holds those back
// and touches each once.
class PendingCounts {
 public:
  PendingCounts() = default;
  PendingCounts(const PendingCounts&) = delete;
  PendingCounts& operator=(const PendingCounts&) = delete;
  ~PendingCounts() { Flush(); }

  void Increment(std::atomic<int64_t>& counter) {
    for (size_t i = 0; i < size_; ++i) {
      if (pending_[i].counter != &counter) continue;
      ++pending_[i].count;
      return;
    }
    if (size_ == pending_.size()) Flush();
    pending_[size_++] = {&counter, 1};
  }

 private:
  struct Pending {
    std::atomic<int64_t>* counter;
    int64_t count;
  };

  void Flush() {
    for (size_t i = 0; i < size_; ++i) {
      pending_[i].counter->fetch_add(pending_[i].count, std::memory_order_relaxed);
    }
    size_ = 0;
  }

  std::array<Pending, 8> pending_;
  size_t size_ = 0;
};

// Counts a request once under each policy that it names.
void CountPolicies(const Batch& batch, const Request& request, PendingCounts& counts) {
  const absl::Span<const Charge> charges = batch.charges(request);
  for (const Charge* charge = charges.begin(); charge != charges.end(); ++charge) {
    const Policy* policy = batch.policies().Find(charge->policy);
    const auto names_it = [&](const Charge& c) {
      return batch.policies().Find(c.policy) == policy;
    };
    if (std::any_of(charges.begin(), charge, names_it)) continue;
    Counts& decided = policy->counts();
    counts.Increment(request.decision.allowed ? decided.allowed : decided.refused);
    if (request.decision.degraded) counts.Increment(decided.degraded);
  }
}

// Under `ip_prefix` the client is a network, however many of its addresses it uses.
void NoteRefusal(const Policy& policy, absl::string_view client, RefusedClients& refused) {
  if (client.empty()) return;
  const std::optional<Network> address =
      policy.ip_prefix() ? Network::ParseAddress(client) : std::nullopt;
  if (!address) return refused.Add(policy.name(), client);
  refused.Add(policy.name(), policy.ClientOf(*address).ToString());
}

}  // namespace

void Metrics::Count(Batch& batch, std::chrono::nanoseconds latency) {
  PendingCounts counts;
  for (const Request& request : batch.requests()) {
    const Decision& decision = request.decision;
    if (!decision.error.ok()) {
      const bool invalid =
          absl::IsInvalidArgument(decision.error) || absl::IsNotFound(decision.error);
      counts.Increment(invalid ? invalid_requests : failed_requests);
      continue;
    }
    if (request.action != Action::kAllow) continue;
    CountPolicies(batch, request, counts);
    if (decision.degraded) continue;
    for (const Check& check : batch.checks(request)) {
      Counts& limit = *check.limit->counts;
      if (decision.allowed && check.wait == 0) {
        counts.Increment(limit.allowed);
      } else if (decision.allowed && check.role == Role::kShadow) {
        counts.Increment(limit.shadow_refused);
      } else if (check.limit == decision.limit && check.wait == decision.retry_after) {
        counts.Increment(limit.refused);
        const Charge& charge = batch.charges(request)[std::countr_zero(check.charges)];
        NoteRefusal(*check.limit->policy, charge.client, refused_clients);
        break;
      }
    }
  }
  const auto* bound =
      std::lower_bound(kLatencyBounds.begin(), kLatencyBounds.end(), latency.count());
  counts.Increment(latency_buckets[bound - kLatencyBounds.begin()]);
  latency_nanos.fetch_add(latency.count(), std::memory_order_relaxed);
}

}  // namespace sluice
