#ifndef SLUICE_CORE_LIMITER_LIMITER_H_
#define SLUICE_CORE_LIMITER_LIMITER_H_

#include <array>
#include <memory>
#include <mutex>

#include "core/base/brief_lock.h"
#include "core/decision/batch.h"
#include "core/limiter/resolver.h"
#include "core/policy/policy.h"
#include "core/store/store.h"

namespace sluice {

// The engine: validates requests, finds the limits that they meet under the policies in force, and
// has a store decide them. Thread-safe.
class Limiter {
 public:
  Limiter(std::unique_ptr<PolicySet> policies, std::unique_ptr<Store> store,
          ClientNames names = ClientNames::kBounded);

  // Decides the batch and then calls `done`, before returning or later on the store's thread. An
  // invalid request gets an error that names its field, and changes nothing.
  void Decide(Batch& batch, const Done& done) {
    if (Submit(batch, done)) done();
  }

  void DecideAndWait(Batch& batch);

  // Puts new policies in force. Usage carries over where the policy's name, the limit's name and
  // the algorithm are the same. Decisions go on meanwhile.
  void Reload(std::unique_ptr<PolicySet> policies);

  std::shared_ptr<const PolicySet> policies() const;
  Store& store() const { return *store_; }

 private:
  // A decision holds its thread's lane and a reload holds them all, so policies change between
  // batches without the threads sharing a lock.
  struct alignas(64) Lane {
    BriefLock lock;
  };
  static constexpr size_t kLanes = 64;

  BriefLock& ThreadLane() const;
  bool Submit(Batch& batch, const Done& done);

  mutable std::array<Lane, kLanes> lanes_;
  std::shared_ptr<const PolicySet> policies_;
  std::mutex reloading_;
  std::unique_ptr<Store> store_;
  const bool caller_time_;
  const ClientNames names_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_LIMITER_LIMITER_H_
