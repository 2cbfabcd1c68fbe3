#ifndef SLUICE_SERVICE_API_CALL_H_
#define SLUICE_SERVICE_API_CALL_H_

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/decision/batch.h"

namespace sluice {

using Instant = std::chrono::steady_clock::time_point;

// A call's headers or metadata. Its message is bounded by kMaxMessageBytes.
inline constexpr size_t kMaxHeaderBytes = size_t{32} << 10;
// For a whole request to arrive, and again for its reply to be taken.
inline constexpr std::chrono::seconds kRequestTimeout(10);

// Called once with a call's outcome, at once or later on any thread.
using Reply = std::function<void(const absl::Status&)>;

// What a caller asks, in terms of no transport. It is decided in a batch that it may share with
// others. It is used again and again, so that its allocations are too.
class Call {
 public:
  struct Size {
    size_t charges = 0;   // With none, it is answered alone.
    size_t detailed = 0;  // Those of them whose limits its answer describes.
  };

  virtual ~Call() = default;

  virtual Size size() const = 0;
  // After an error, what it added is taken out again.
  virtual absl::Status AddRequests(const PolicySet& /*policies*/, Batch& /*batch*/) {
    return absl::OkStatus();
  }
  // Is given the decisions on what it added, perhaps on the store's thread.
  virtual absl::Status Answer(absl::Span<const Decision> /*decisions*/) { return absl::OkStatus(); }
  // For a call with nothing to decide. One that has to wait overrides this, and replies later.
  virtual void AnswerAlone(const Reply& reply) { reply(Answer({})); }

 private:
  friend class CallContext;
  friend class CallPool;

  size_t bytes_handled_ = 0;  // Each field keeps the most that it ever held, which is under this.
};

template <typename Kind>
using CallFactory = std::function<std::unique_ptr<Kind>()>;

}  // namespace sluice

#endif  // SLUICE_SERVICE_API_CALL_H_
