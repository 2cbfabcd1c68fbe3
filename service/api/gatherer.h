#ifndef SLUICE_SERVICE_API_GATHERER_H_
#define SLUICE_SERVICE_API_GATHERER_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "service/api/call.h"
#include "service/api/call_pool.h"
#include "service/call_budget.h"
#include "service/handler.h"

namespace sluice {

class CallContext;

// Decides the calls that one thread has read together, as one batch. They then share the locks, the
// write to the log and the trip to Redis. Not thread-safe.
class Gatherer {
 public:
  explicit Gatherer(Handler& handler);
  ~Gatherer();

  Handler& handler() const { return handler_; }
  bool empty() const { return charges_ == 0; }

  // Decides the calls that have been started. One that is cancelled or late is charged nothing.
  void Flush();

 private:
  friend class CallContext;
  class Round;

  void Add(CallContext& context, size_t charges);

  Handler& handler_;
  CallPool pool_;
  std::shared_ptr<Round> round_;
  size_t charges_ = 0;
};

// What a transport keeps for each call under way. From Start until the reply it must stay where it
// is, and only Cancel may be called.
class CallContext {
 public:
  explicit CallContext(Gatherer& gatherer)
      : memory(gatherer.handler().call_budget()), gatherer_(gatherer) {}

  // The call to fill in and start. It may hold an earlier caller's request.
  template <typename Kind>
  Kind& Borrow(const CallFactory<Kind>& factory) {
    factory_ = &factory;
    call_ = gatherer_.pool_.Take(factory_);
    if (call_ == nullptr) call_ = factory();
    return static_cast<Kind&>(*call_);
  }
  // For one that is not needed any more, whether or not it was started.
  void GiveBack();

  // Has the borrowed call answered, by the gatherer's next flush at the latest if the store is
  // local.
  void Start(Reply reply);
  // Says that the caller has gone. Thread-safe.
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  Metrics& metrics() const { return gatherer_.handler().metrics(); }

  Instant arrived;
  Instant deadline = Instant::max();
  Reservation memory;

 private:
  friend class Gatherer;

  absl::Status CheckStillWanted(Instant now) const;
  // The context may be gone when this returns.
  void Finish(const absl::Status& status) { std::exchange(reply_, nullptr)(status); }

  Gatherer& gatherer_;
  const void* factory_ = nullptr;
  std::unique_ptr<Call> call_;
  Reply reply_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_API_GATHERER_H_
