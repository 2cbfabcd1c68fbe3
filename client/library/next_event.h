#ifndef SLUICE_CLIENT_LIBRARY_NEXT_EVENT_H_
#define SLUICE_CLIENT_LIBRARY_NEXT_EVENT_H_

#include <chrono>
#include <optional>

#include "grpc/support/time.h"
#include "grpcpp/completion_queue.h"

namespace sluice::client {

struct Event {
  void* tag;
  bool ok;
};

// The queue's next event, if there is one within `patience`. Without patience it still looks at the
// network once.
inline std::optional<Event> NextEvent(grpc::CompletionQueue& events,
                                      std::chrono::nanoseconds patience) {
  // gRPC rounds a deadline up to a millisecond, even one that is due now.
  const gpr_timespec until = patience.count() > 0
                                 ? gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                                                gpr_time_from_nanos(patience.count(), GPR_TIMESPAN))
                                 : gpr_inf_past(GPR_CLOCK_MONOTONIC);
  Event event{};
  if (events.AsyncNext(&event.tag, &event.ok, until) != grpc::CompletionQueue::GOT_EVENT) return {};
  return event;
}

}  // namespace sluice::client

#endif  // SLUICE_CLIENT_LIBRARY_NEXT_EVENT_H_
