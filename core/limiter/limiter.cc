#include "core/limiter/limiter.h"

#include <atomic>
#include <latch>
#include <utility>

namespace sluice {

Limiter::Limiter(std::unique_ptr<PolicySet> policies, std::unique_ptr<Store> store,
                 ClientNames names)
    : store_(std::move(store)), caller_time_(store_->uses_caller_time()), names_(names) {
  Reload(std::move(policies));
}

void Limiter::DecideAndWait(Batch& batch) {
  std::latch decided(1);
  if (!Submit(batch, [&decided] { decided.count_down(); })) decided.wait();
}

void Limiter::Reload(std::unique_ptr<PolicySet> policies) {
  const std::lock_guard reloading(reloading_);
  if (policies_ != nullptr) policies->ContinueCounts(*policies_);
  const std::shared_ptr<const PolicySet> next = std::move(policies);
  // Holding the old policies here frees them after the pause, not during it.
  const std::shared_ptr<const PolicySet> previous = policies_;
  store_->ApplyPolicies(next, [&](absl::FunctionRef<void()> switch_store) {
    for (Lane& lane : lanes_) lane.lock.lock();
    policies_ = next;
    switch_store();
    for (Lane& lane : lanes_) lane.lock.unlock();
  });
}

std::shared_ptr<const PolicySet> Limiter::policies() const {
  const std::lock_guard lane(ThreadLane());
  return policies_;
}

inline BriefLock& Limiter::ThreadLane() const {
  static std::atomic<size_t> threads = 0;
  thread_local size_t thread_number = 0;
  if (thread_number == 0) thread_number = ++threads;
  return lanes_[thread_number % kLanes].lock;
}

bool Limiter::Submit(Batch& batch, const Done& done) {
  const std::lock_guard lane(ThreadLane());
  if (batch.policies_ != policies_) batch.policies_ = policies_;
  Resolver(batch, caller_time_, names_).ResolveAll();
  return store_->Decide(batch, done);
}

}  // namespace sluice
