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
void CountPolicies(const Decision& decision, PendingCounts& counts) {
  const auto* const first = decision.policies.begin();
  for (const auto* policy = first; policy != decision.policies.end(); ++policy) {
    if (std::find(first, policy, *policy) != policy) continue;
    Counts& decided = (*policy)->counts();
    counts.Increment(decision.allowed ? decided.allowed : decided.refused);
    if (decision.degraded) counts.Increment(decided.degraded);
  }
}

// A service-wide limit's refusal goes to the client that met it. Under `ip_prefix` the client is a
// network, however many of its addresses it uses.
void NoteRefusal(const Check& check, absl::Span<const Charge> charges, RefusedClients& refused) {
  const Policy& policy = *check.limit->policy;
  const absl::string_view client = charges[std::countr_zero(check.charges)].client;
  if (client.empty()) return;
  const std::optional<Network> address =
      policy.ip_prefix() ? Network::ParseAddress(client) : std::nullopt;
  if (!address) return refused.Add(policy.name(), client);
  refused.Add(policy.name(), policy.ClientOf(*address).ToString());
}

}  // namespace

void Metrics::Count(const Batch& batch) {
  PendingCounts counts;
  for (size_t i = 0; i < batch.size(); ++i) {
    const Request& request = batch.request(i);
    const Decision& decision = batch.decision(i);
    if (absl::IsCancelled(decision.error) || absl::IsDeadlineExceeded(decision.error)) {
      CountRejection(decision.error);
      continue;
    }
    if (!decision.error.ok()) {
      const bool invalid =
          absl::IsInvalidArgument(decision.error) || absl::IsNotFound(decision.error);
      counts.Increment(invalid ? invalid_requests : failed_requests);
      continue;
    }
    if (request.action != Action::kAllow) continue;
    CountPolicies(decision, counts);
    if (const Check* check = decision.refused_by) {
      counts.Increment(check->limit->counts->refused);
      NoteRefusal(*check, batch.charges(request), refused_clients);
    }
    if (!decision.allowed || decision.degraded) continue;
    for (const Check& check : decision.checks) {
      if (check.wait > 0 && check.role == Role::kShadow) {
        counts.Increment(check.limit->counts->shadow_refused);
      }
    }
  }
}

void Metrics::CountLatency(std::chrono::nanoseconds latency, int64_t calls) {
  const auto* bound =
      std::lower_bound(kLatencyBounds.begin(), kLatencyBounds.end(), latency.count());
  latency_buckets[bound - kLatencyBounds.begin()].fetch_add(calls, std::memory_order_relaxed);
  latency_nanos.fetch_add(calls * latency.count(), std::memory_order_relaxed);
}

void Metrics::CountRejection(const absl::Status& error) {
  for (size_t i = 0; i < rejections.size(); ++i) {
    if (kRejectionCauses[i].code == error.code()) ++rejections[i];
  }
}

}  // namespace sluice
