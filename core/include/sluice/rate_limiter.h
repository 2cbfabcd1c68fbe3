#ifndef SLUICE_RATE_LIMITER_H_
#define SLUICE_RATE_LIMITER_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace sluice {

// Guards a service with two limits at once, inside your own process:
//
//  - A token bucket for each client. It starts full with `burst` tokens, and earns one each
//    `refill_every` while it is not full.
//  - One sliding window for all clients together: at most `global_limit` in any `window`.
//
//   sluice::RateLimiter limiter(2, absl::Seconds(10), 100, absl::Minutes(1));
//   if (!limiter.Allow("ana")) return TooManyRequests(limiter.RetryAfter("ana"));
//
// Any string is a client, and an idle client is forgotten once that changes no decision. Time is
// whole microseconds and never goes back: an earlier time is decided as at the latest accepted one.
// Every method is thread-safe, and there is no gap between a check and its record.
class RateLimiter {
 public:
  // An error names the setting at fault.
  static absl::StatusOr<RateLimiter> Create(int64_t burst, absl::Duration refill_every,
                                            int64_t global_limit, absl::Duration window);

  // For settings that are known to be good. Throws std::invalid_argument where Create would fail.
  RateLimiter(int64_t burst, absl::Duration refill_every, int64_t global_limit,
              absl::Duration window);

  // A limiter that was moved from can only be assigned to or destroyed.
  RateLimiter(RateLimiter&&) noexcept;
  RateLimiter& operator=(RateLimiter&&) noexcept;
  ~RateLimiter();

  // Accepts and records a request if both limits have room. A refusal changes nothing.
  [[nodiscard]] bool Allow(std::string_view client);

  // The shortest wait until Allow would accept if nothing else arrived. Changes nothing.
  absl::Duration RetryAfter(std::string_view client) const;

  // The same at a time of the caller's, rather than by a monotonic clock anchored to Unix time.
  // They throw std::out_of_range for a time before 1970 or after 2150.
  [[nodiscard]] bool Allow(std::string_view client, absl::Time time);
  absl::Duration RetryAfter(std::string_view client, absl::Time time) const;

  // How many clients it remembers. Calls forget idle ones as they go, in small steps.
  int64_t tracked_clients() const;

 private:
  class Engine;
  explicit RateLimiter(std::unique_ptr<Engine> engine);

  std::unique_ptr<Engine> engine_;
};

}  // namespace sluice

#endif  // SLUICE_RATE_LIMITER_H_
