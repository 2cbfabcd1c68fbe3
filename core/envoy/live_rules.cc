#include "core/envoy/live_rules.h"

#include <chrono>
#include <thread>

#include "core/base/status_macros.h"
#include "core/policy/policy.h"

namespace sluice::envoy {

// A call is matched first and decided after, so the policies of rules that are going stay until the
// last call that may have matched them is done.
absl::Status LiveRules::Replace(RuleSet rules, std::vector<PolicySpec> policies) {
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<PolicySet> wanted, PolicySet::Create(policies));
  const size_t staying = policies.size();
  for (PolicySpec& old : rules_->Policies()) {
    if (wanted->Find(old.name) == nullptr) policies.push_back(std::move(old));
  }
  if (policies.size() == staying) {
    limiter_.Reload(std::exchange(wanted, nullptr));
  } else {
    SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<PolicySet> both, PolicySet::Create(policies));
    limiter_.Reload(std::move(both));
  }

  auto outgoing = std::make_shared<const RuleSet>(std::move(rules));
  {
    const std::lock_guard guard(lock_);
    rules_.swap(outgoing);
  }
  // Waiting also keeps the work of freeing the rules off the threads that serve.
  while (outgoing.use_count() > 1) std::this_thread::sleep_for(std::chrono::microseconds(100));
  if (wanted != nullptr) limiter_.Reload(std::move(wanted));
  return absl::OkStatus();
}

}  // namespace sluice::envoy
