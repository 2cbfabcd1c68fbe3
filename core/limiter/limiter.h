#ifndef SLUICE_CORE_LIMITER_LIMITER_H_
#define SLUICE_CORE_LIMITER_LIMITER_H_

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/mutex.h"
#include "core/decision/batch.h"
#include "core/limiter/resolver.h"
#include "core/policy/policy.h"
#include "core/store/store.h"

namespace sluice {

// The engine: validates requests, finds the limits that they meet under the policies in force, has
// a store decide them, and answers by `on_store_error` if it cannot. Thread-safe.
class Limiter {
 public:
  // Adds requests to a batch that depend on the policies, as Envoy's do. A reload waits for it.
  using Fill = absl::FunctionRef<void(const PolicySet&)>;

  Limiter(std::unique_ptr<PolicySet> policies, std::unique_ptr<Store> store,
          ClientNames names = ClientNames::kBounded);

  // Decides the batch and then calls `done`, before returning or later on the store's thread. An
  // invalid request gets an error that names its field, and changes nothing. The decisions'
  // pointers are valid until `done` returns, so that an idle batch keeps no policies alive.
  void Decide(Batch& batch, Done done);
  void Decide(Batch& batch, Fill fill, Done done);

  // Here they are valid until the batch is next decided.
  void DecideAndWait(Batch& batch);

  // Puts new policies in force. Decisions wait only for a pointer to be swapped.
  void Reload(std::unique_ptr<PolicySet> policies);

  // Frees the policies of earlier reloads that calls were still using then. That can take long, so
  // the last of those calls leaves it to this.
  void FreeRetiredPolicies();

  // Whether requests get answers: from the store, or else as some policy's `on_store_error` says.
  bool ready() const;

  std::shared_ptr<const PolicySet> policies() const;
  Store& store() const { return *store_; }

 private:
  // A decision holds its thread's lock and a reload holds them all, so policies change between
  // batches without the threads sharing a lock.
  struct alignas(64) ReaderLock : BriefLock {};
  struct Retired {
    Mutex mutex;
    std::vector<std::unique_ptr<const PolicySet>> policies ABSL_GUARDED_BY(mutex);
  };

  BriefLock& ThreadsLock() const;
  std::shared_ptr<const PolicySet> Share(std::unique_ptr<const PolicySet> policies) const;
  // Returns true if the batch is decided. Otherwise the store calls `later`.
  bool Submit(Batch& batch, Fill fill, const Done& later);

  mutable std::array<ReaderLock, 64> reader_locks_;
  std::shared_ptr<const PolicySet> policies_;  // Read under any of them, and written under all.
  std::atomic<bool> answers_without_store_ = false;
  Mutex reloading_;
  const std::shared_ptr<Retired> retired_ = std::make_shared<Retired>();
  const std::unique_ptr<Store> store_;
  const bool caller_time_;
  const ClientNames names_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_LIMITER_LIMITER_H_
