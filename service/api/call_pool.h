#ifndef SLUICE_SERVICE_API_CALL_POOL_H_
#define SLUICE_SERVICE_API_CALL_POOL_H_

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/mutex.h"
#include "service/api/call.h"

namespace sluice {

// Spare calls, by the address of their factory, within a bound on what they may hold. Thread-safe.
class CallPool {
 public:
  // Null if there is no spare.
  std::unique_ptr<Call> Take(const void* factory) ABSL_LOCKS_EXCLUDED(lock_) {
    const ScopedLock lock(lock_);
    std::vector<std::unique_ptr<Call>>& spares = spares_[factory];
    if (spares.empty()) return nullptr;
    std::unique_ptr<Call> call = std::move(spares.back());
    spares.pop_back();
    bytes_ -= call->bytes_handled_;
    return call;
  }

  void Give(const void* factory, std::unique_ptr<Call> call) ABSL_LOCKS_EXCLUDED(lock_) {
    const ScopedLock lock(lock_);
    if (call->bytes_handled_ > kMaxBytes / 4 || bytes_ + call->bytes_handled_ > kMaxBytes) return;
    bytes_ += call->bytes_handled_;
    spares_[factory].push_back(std::move(call));
  }

 private:
  static constexpr size_t kMaxBytes = size_t{16} << 20;

  BriefLock lock_;
  absl::flat_hash_map<const void*, std::vector<std::unique_ptr<Call>>> spares_
      ABSL_GUARDED_BY(lock_);
  size_t bytes_ ABSL_GUARDED_BY(lock_) = 0;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_API_CALL_POOL_H_
