// What flows through the limiter: requests made of charges go in, the limiter turns the charges
// into checks, and a store turns the checks into decisions.

#ifndef SLUICE_CORE_DECISION_BATCH_H_
#define SLUICE_CORE_DECISION_BATCH_H_

#include <cassert>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/algorithms/algorithm.h"
#include "core/policy/address.h"
#include "core/policy/policy.h"
#include "core/units.h"

namespace sluice {

enum class Action : uint8_t {
  kAllow,   // Decide, and record what passes.
  kPeek,    // Decide, and change nothing.
  kAdjust,  // Record each charge's cost, which may be negative, even past the limit.
  kReset,   // Erase the counters. Takes no time.
};

// The strings must outlive the decision.
struct Charge {
  absl::string_view policy;
  absl::string_view client;
  int64_t cost = 1;

  // The cost is already incurred, so it is recorded even if the request is refused. Only such a
  // cost may be negative, which gives it back.
  bool incurred = false;
  // Among a request's alternative charges, one limit with room is enough.
  bool alternative = false;
  // Stands in for the `limit` of the policy's fixed windows, for this charge alone.
  std::optional<int64_t> limit;
};

struct Request {
  // Spelled out, here and below, or GCC zeroes the whole first with a slow string instruction.
  Request() {}

  Action action = Action::kAllow;
  bool detail = false;
  std::optional<Micros> time;
  // Why the transport could not read the request, if it could not. That is then its decision.
  absl::Status error;

 private:
  friend class Batch;

  uint32_t first_charge_ = 0;
  uint32_t charge_count_ = 0;
};

// What a check's lack of room means for its request.
enum class Role : uint8_t { kEnforced, kShadow, kAlternative };

// All that one request asks of one counter, and what came of it.
struct Check {
  Check() {}

  const Limit* limit = nullptr;
  const Algorithm* algorithm = nullptr;  // The limit's own, or an override's.
  // The client in its one canonical spelling, which under `ip_prefix` is a Network's bytes. Empty
  // for a service-wide limit.
  absl::string_view client;
  uint64_t charges = 0;  // Bit i is set if the request's charge i met this counter.
  int64_t refund = 0;    // Given back before anything else.
  int64_t cost = 0;      // Must fit, and is recorded if the request passes.
  int64_t incurred = 0;  // The part of `cost` that is recorded in any case.
  Role role = Role::kEnforced;

  // Set by Decide.
  Micros wait = 0;    // 0 if the cost fitted.
  int64_t spent = 0;  // What was recorded.
};

// One limit as a request left it.
struct LimitStatus {
  const Limit* limit = nullptr;
  const Algorithm* algorithm = nullptr;
  uint64_t charges = 0;  // As in Check.
  int64_t remaining = 0;
  Micros retry_after = 0;  // 0 if the limit had room.
  Micros more_after = 0;   // Until `remaining` rises. 0 if it is at capacity.
  Micros reset_after = 0;  // Until the counter is as new.
  std::optional<double> rate;
};

// The `remaining` of a request that no limit applies to.
inline constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

// Limiter says for how long its pointers are valid.
struct Decision {
  Decision() {}

  absl::Status error;  // If this is not OK, the other fields mean nothing.
  bool allowed = false;
  bool exceeds_capacity = false;
  bool degraded = false;
  Micros retry_after = 0;
  int64_t remaining = 0;
  Micros time = 0;                    // When it was decided, by the store's clock.
  const Check* refused_by = nullptr;  // On a refusal, the check with the longest wait.
  std::vector<LimitStatus> limits;    // With `detail`.

  // What the request resolved to: the policy of each charge, and a check for each counter.
  absl::Span<const Policy* const> policies;
  absl::Span<Check> checks;

  // Goes back to how the limiter handed it to the store.
  void ClearOutcome() {
    Decision cleared;
    cleared.policies = policies;
    cleared.checks = checks;
    *this = std::move(cleared);
  }
};

// Called once when every request of a batch has its decision.
using Done = std::function<void()>;

// Requests to decide in order, each on its own, and then their decisions. A batch that is cleared
// and used again allocates nothing. Not thread-safe.
class Batch {
 public:
  void Clear() {
    requests_.clear();
    charges_.clear();
  }

  // Starts a request. The reference is valid until the next one is added.
  Request& Add(Action action) {
    Request& request = requests_.emplace_back();
    request.action = action;
    request.first_charge_ = static_cast<uint32_t>(charges_.size());
    return request;
  }
  // Adds a charge to the newest request.
  [[gnu::always_inline]] void AddCharge(const Charge& charge) {
    assert(!requests_.empty());
    // Field by field, since a copy of the whole would wait for the caller's narrower stores.
    Charge& added = charges_.emplace_back();
    added.policy = charge.policy;
    added.client = charge.client;
    added.cost = charge.cost;
    added.incurred = charge.incurred;
    added.alternative = charge.alternative;
    if (charge.limit) added.limit = *charge.limit;
    ++requests_.back().charge_count_;
  }

  // Takes out all but the first `count` requests.
  void Truncate(size_t count) {
    if (count == size()) return;
    charges_.resize(requests_[count].first_charge_);
    requests_.resize(count);
  }

  size_t size() const { return requests_.size(); }
  const Request& request(size_t i) const { return requests_[i]; }
  absl::Span<const Charge> charges(const Request& request) const {
    return {charges_.data() + request.first_charge_, request.charge_count_};
  }

  // The rest is set once the limiter has the batch. An invalid request has no checks.
  Decision& decision(size_t i = 0) { return decisions_[i]; }
  const Decision& decision(size_t i = 0) const { return decisions_[i]; }
  absl::Span<const Decision> decisions() const { return decisions_; }
  // Those of all the decisions, in order.
  absl::Span<const Check> checks() const { return checks_; }
  const PolicySet& policies() const { return *policies_; }

  // If it is set, a store that has kept a request waiting asks it before deciding, on any thread.
  // An error is then the request's decision.
  std::function<absl::Status(size_t request)> check_still_wanted;

 private:
  friend class Limiter;
  friend class Resolver;

  std::vector<Request> requests_;
  std::vector<Charge> charges_;
  std::vector<Decision> decisions_;
  Done done_;

  // What the decisions point into.
  std::shared_ptr<const PolicySet> policies_;
  std::vector<const Policy*> charged_policies_;
  std::vector<Check> checks_;
  std::vector<Network> networks_;
  std::vector<AlgorithmPtr> requested_limits_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_DECISION_BATCH_H_
