#include "core/store/memory/budget.h"

#include <cassert>

namespace sluice {
namespace {

// With an allowance for its place in the map, and for the allocator's bookkeeping.
int64_t OwnBytes(const LimitName& name) {
  return static_cast<int64_t>(sizeof(LimitMemory) + 64 + name.policy.size() + name.limit.size());
}

}  // namespace

LimitMemory& Budget::OpenTable(const LimitName& name) {
  const ScopedLock lock(lock_);
  std::shared_ptr<LimitMemory>& limit = limits_[name.id];
  if (limit == nullptr) {
    limit = std::make_shared<LimitMemory>(name);
    Add(*limit, OwnBytes(name));
  }
  ++limit->tables_;
  return *limit;
}

void Budget::CloseTable(LimitMemory& limit) {
  const ScopedLock lock(lock_);
  if (--limit.tables_ > 0) return;
  Add(limit, -OwnBytes(limit.name()));
  assert(limit.bytes() == 0);
  limits_.erase(limits_.find(limit.id_));
}

void Budget::Add(LimitMemory& limit, int64_t bytes) {
  limit.bytes_.fetch_add(bytes, std::memory_order_relaxed);
  if (limit.scope_ == Scope::kService) {
    service_bytes_.fetch_add(bytes, std::memory_order_relaxed);
  } else if (bytes > 0) {
    client_growth_.fetch_add(bytes, std::memory_order_relaxed);
  } else {
    client_shrinkage_.fetch_sub(bytes, std::memory_order_relaxed);
  }
}

std::vector<std::shared_ptr<LimitMemory>> Budget::Limits() const {
  std::vector<std::shared_ptr<LimitMemory>> limits;
  const ScopedLock lock(lock_);
  limits.reserve(limits_.size());
  for (const auto& [id, limit] : limits_) limits.push_back(limit);
  return limits;
}

}  // namespace sluice
