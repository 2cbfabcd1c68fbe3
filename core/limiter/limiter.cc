#include "core/limiter/limiter.h"

#include <algorithm>
#include <atomic>
#include <latch>
#include <utility>

#include "core/policy/settings_history.h"

namespace sluice {
namespace {

// The wait of a degraded refusal, which keeps callers that honour it from spinning.
constexpr Micros kDegradedWait = kSecond;

// Answers a request that the store could not. The strictest of its policies has its way: an error,
// then a refusal.
[[gnu::cold]] void Degrade(const Request& request, Decision& decision) {
  const auto any_says = [&](OnStoreError answer) {
    return std::any_of(decision.checks.begin(), decision.checks.end(), [&](const Check& check) {
      return check.limit->policy->on_store_error() == answer;
    });
  };
  const bool is_question = request.action == Action::kAllow || request.action == Action::kPeek;
  if (!is_question || any_says(OnStoreError::kFail)) return;
  decision.ClearOutcome();
  decision.degraded = true;
  decision.allowed = !any_says(OnStoreError::kRefuse);
  decision.retry_after = decision.allowed ? 0 : kDegradedWait;
}

void DegradeFailures(Batch& batch) {
  for (size_t i = 0; i < batch.size(); ++i) {
    Decision& decision = batch.decision(i);
    if (!decision.error.ok() && absl::IsUnavailable(decision.error)) {
      Degrade(batch.request(i), decision);
    }
  }
}

void AddNothing(const PolicySet& /*policies*/) {}

}  // namespace

Limiter::Limiter(std::unique_ptr<PolicySet> policies, std::unique_ptr<Store> store,
                 ClientNames names)
    : store_(std::move(store)), caller_time_(store_->uses_caller_time()), names_(names) {
  Reload(std::move(policies));
}

inline BriefLock& Limiter::ThreadsLock() const {
  static std::atomic<size_t> threads = 0;
  thread_local size_t thread_number = 0;
  if (thread_number == 0) thread_number = ++threads;
  return reader_locks_[thread_number % reader_locks_.size()];
}

inline bool Limiter::Submit(Batch& batch, Fill fill, const Done& later) {
  {
    const ScopedLock lock(ThreadsLock());
    if (batch.policies_ != policies_) batch.policies_ = policies_;
    fill(*policies_);
    Resolver(batch, caller_time_, names_).ResolveAll();
    if (!store_->Decide(batch, later)) return false;
  }
  store_->Flush();
  return true;
}

void Limiter::Decide(Batch& batch, Done done) { Decide(batch, AddNothing, std::move(done)); }

void Limiter::Decide(Batch& batch, Fill fill, Done done) {
  batch.done_ = std::move(done);
  const auto finish = [&batch] {
    DegradeFailures(batch);
    // `done` may free the batch.
    const std::shared_ptr<const PolicySet> in_use = std::move(batch.policies_);
    std::exchange(batch.done_, nullptr)();
  };
  if (Submit(batch, fill, finish)) finish();
}

void Limiter::DecideAndWait(Batch& batch) {
  std::latch decided(1);
  if (!Submit(batch, AddNothing, [&decided] { decided.count_down(); })) decided.wait();
  DegradeFailures(batch);
}

void Limiter::Reload(std::unique_ptr<PolicySet> policies) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  const ScopedLock reloading(reloading_);
  if (policies_ != nullptr) policies->ContinueCounts(*policies_);
  const auto history = std::make_shared<SettingsHistory>(
      *policies, policies_ != nullptr ? policies_->history() : *store_->history());
  policies->history_ = history;
  store_->PrepareReload(history);
  answers_without_store_ = std::any_of(
      policies->policies().begin(), policies->policies().end(),
      [](const auto& policy) { return policy->on_store_error() != OnStoreError::kFail; });
  std::shared_ptr<const PolicySet> other = Share(std::move(policies));

  for (BriefLock& lock : reader_locks_) lock.lock();
  store_->ApplyReload(*history);
  policies_.swap(other);
  for (BriefLock& lock : reader_locks_) lock.unlock();

  store_->Flush();
  other.reset();
  FreeRetiredPolicies();
}

std::shared_ptr<const PolicySet> Limiter::Share(std::unique_ptr<const PolicySet> policies) const {
  return {policies.release(), [retired = retired_](const PolicySet* unused) {
            const ScopedLock lock(retired->mutex);
            retired->policies.emplace_back(unused);
          }};
}

void Limiter::FreeRetiredPolicies() {
  std::vector<std::unique_ptr<const PolicySet>> unused;  // It outlives the lock.
  const ScopedLock lock(retired_->mutex);
  unused.swap(retired_->policies);
}

bool Limiter::ready() const {
  const StoreStatus store = store_->status();
  return store.ready || (answers_without_store_ && !store.stalled);
}

std::shared_ptr<const PolicySet> Limiter::policies() const {
  const ScopedLock lock(ThreadsLock());
  return policies_;
}

}  // namespace sluice
