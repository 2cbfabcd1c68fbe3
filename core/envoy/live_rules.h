#ifndef SLUICE_CORE_ENVOY_LIVE_RULES_H_
#define SLUICE_CORE_ENVOY_LIVE_RULES_H_

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/base/brief_lock.h"
#include "core/envoy/rules.h"
#include "core/limiter/limiter.h"
#include "core/policy/spec.h"

namespace sluice::envoy {

// The rules in force. For as long as a call holds them, the limiter has all of their policies.
class LiveRules {
 public:
  // The limiter must already have the policies of `rules`.
  LiveRules(RuleSet rules, Limiter& limiter)
      : limiter_(limiter), rules_(std::make_shared<const RuleSet>(std::move(rules))) {}

  // Thread-safe. Hold them for one call and no longer, because Replace waits for that.
  std::shared_ptr<const RuleSet> Get() const {
    const std::lock_guard guard(lock_);
    return rules_;
  }

  // Puts `rules` in force and gives the limiter `policies`, which include theirs. Calls go on
  // meanwhile. An error changes nothing. For one thread at a time.
  absl::Status Replace(RuleSet rules, std::vector<PolicySpec> policies);

 private:
  Limiter& limiter_;
  mutable BriefLock lock_;
  std::shared_ptr<const RuleSet> rules_;
};

}  // namespace sluice::envoy

#endif  // SLUICE_CORE_ENVOY_LIVE_RULES_H_
