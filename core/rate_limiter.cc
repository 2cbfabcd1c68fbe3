#include "sluice/rate_limiter.h"

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/clock.h"
#include "core/base/status_macros.h"
#include "core/limiter/limiter.h"
#include "core/store/memory/memory_store.h"

namespace sluice {
namespace {

absl::StatusOr<Micros> WholeMicros(absl::string_view setting, absl::Duration duration) {
  const Micros micros = absl::ToInt64Microseconds(duration);
  if (micros <= 0 || micros > kCentury || absl::Microseconds(micros) != duration) {
    return absl::InvalidArgumentError(
        absl::StrCat(setting, " must be whole microseconds, from 1us to 100 years"));
  }
  return micros;
}

RateLimiter ValueOrThrow(absl::StatusOr<RateLimiter> limiter) {
  if (!limiter.ok()) throw std::invalid_argument(std::string(limiter.status().message()));
  return *std::move(limiter);
}

}  // namespace

class RateLimiter::Engine {
 public:
  explicit Engine(std::unique_ptr<PolicySet> policies)
      : limiter(std::move(policies), std::make_unique<MemoryStore>(MemoryOptions{}),
                ClientNames::kAny) {}

  // The decision is valid until this thread's next one.
  const Decision& Decide(Action action, std::string_view client, Micros time) {
    thread_local Batch batch;
    batch.Clear();
    batch.Add(action).time = time;
    batch.AddCharge({.client = {client.data(), client.size()}});
    limiter.DecideAndWait(batch);
    const Decision& decision = batch.decision();
    if (!decision.error.ok()) throw std::out_of_range(std::string(decision.error.message()));
    return decision;
  }

  const SteadyClock clock;
  Limiter limiter;
};

absl::StatusOr<RateLimiter> RateLimiter::Create(int64_t burst, absl::Duration refill_every,
                                                int64_t global_limit, absl::Duration window) {
  SLUICE_ASSIGN_OR_RETURN(const Micros refill_micros, WholeMicros("refill_every", refill_every));
  SLUICE_ASSIGN_OR_RETURN(const Micros window_micros, WholeMicros("window", window));
  if (global_limit < 0 || global_limit > kMaxAmount) {
    return absl::InvalidArgumentError("global_limit must be below 10^15, and not negative");
  }
  const PolicySpec policy = {
      .name = kDefaultPolicy,
      .limits = {ClientBucket(burst, refill_micros), ServiceWindow(global_limit, window_micros)}};
  SLUICE_ASSIGN_OR_RETURN(auto policies, PolicySet::Create({policy}));
  return RateLimiter(std::make_unique<Engine>(std::move(policies)));
}

RateLimiter::RateLimiter(int64_t burst, absl::Duration refill_every, int64_t global_limit,
                         absl::Duration window)
    : RateLimiter(ValueOrThrow(Create(burst, refill_every, global_limit, window))) {}

RateLimiter::RateLimiter(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}
RateLimiter::RateLimiter(RateLimiter&&) noexcept = default;
RateLimiter& RateLimiter::operator=(RateLimiter&&) noexcept = default;
RateLimiter::~RateLimiter() = default;

bool RateLimiter::Allow(std::string_view client) {
  return engine_->Decide(Action::kAllow, client, engine_->clock.Now()).allowed;
}

bool RateLimiter::Allow(std::string_view client, absl::Time time) {
  return engine_->Decide(Action::kAllow, client, absl::ToUnixMicros(time)).allowed;
}

absl::Duration RateLimiter::RetryAfter(std::string_view client) const {
  return RetryAfter(client, absl::FromUnixMicros(engine_->clock.Now()));
}

absl::Duration RateLimiter::RetryAfter(std::string_view client, absl::Time time) const {
  return absl::Microseconds(
      engine_->Decide(Action::kPeek, client, absl::ToUnixMicros(time)).retry_after);
}

int64_t RateLimiter::tracked_clients() const { return engine_->limiter.store().status().clients; }

}  // namespace sluice
