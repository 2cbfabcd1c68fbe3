// A limiter as tests call it: one plain value in, and one out.

#ifndef SLUICE_TESTS_SUPPORT_ENGINE_DRIVER_H_
#define SLUICE_TESTS_SUPPORT_ENGINE_DRIVER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/decision/batch.h"
#include "core/limiter/limiter.h"
#include "core/policy/spec.h"
#include "core/store/store.h"

namespace sluice::testing {

struct Call {
  std::vector<Charge> charges;
  Micros time = 0;  // Not sent to a store that has a clock.
  Action action = Action::kAllow;
  bool detail = false;
};

struct LimitAnswer {
  std::string policy;
  std::string name;
  uint64_t charges = 0;
  int64_t capacity = 0;
  int64_t remaining = 0;
  Micros retry_after = 0;
  Micros more_after = 0;
  Micros reset_after = 0;
  std::optional<double> rate;

  bool operator==(const LimitAnswer&) const = default;
};

// A Decision that outlives its batch.
struct Answer {
  absl::Status error;
  bool allowed = false;
  bool exceeds_capacity = false;
  bool degraded = false;
  Micros retry_after = 0;
  int64_t remaining = 0;
  std::string policy;  // Of `limit`.
  std::string limit;
  std::vector<LimitAnswer> limits;

  bool operator==(const Answer&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Call& call);
std::ostream& operator<<(std::ostream& out, const Answer& answer);
std::string Describe(const std::vector<PolicySpec>& policies);

Settings Bucket(int64_t burst, Micros refill_every);
Settings BucketAtRate(int64_t burst, int64_t limit, Micros window);
Settings Sliding(int64_t limit, Micros window);
Settings Fixed(int64_t limit, Micros window, bool aligned = false);
Settings Exponential(int64_t limit, Micros window, bool count_refused = false);
// Each algorithm, set to pass `limit` at one instant and nothing more for minutes.
std::vector<Settings> EveryAlgorithm(int64_t limit);

// The default policy alone.
std::vector<PolicySpec> DefaultPolicy(std::vector<LimitSpec> limits);

// Thread-safe. Throws if it is given invalid policies.
class Driver {
 public:
  struct Hooks {
    std::function<void(Store&)> after_call;
    // Runs before each batch. If it returns a store, a new limiter starts on that.
    std::function<std::unique_ptr<Store>(Store&)> restart;
  };

  Driver(const std::vector<PolicySpec>& policies, std::unique_ptr<Store> store, Hooks hooks = {});

  void Reload(const std::vector<PolicySpec>& policies);
  Limiter& limiter() { return *limiter_; }
  StoreStatus status() const { return limiter_->store().status(); }

  std::vector<Answer> DecideBatch(const std::vector<Call>& calls);
  Answer Decide(const Call& call) { return DecideBatch({call})[0]; }

  // These charge the default policy, and throw if the answer is an error.
  Answer Allow(absl::string_view client, Micros time = 0, int64_t cost = 1);
  Answer Peek(absl::string_view client, Micros time = 0, int64_t cost = 1);
  Answer Adjust(absl::string_view client, Micros time, int64_t amount);
  void Reset(absl::string_view client);
  // How many of `attempts` requests in a row pass.
  int Passes(absl::string_view client, Micros time, int attempts);
  // How many of `count` new clients' first requests pass.
  int Flood(int count, Micros time = 0, absl::string_view policy = "");

 private:
  Answer DecideOrThrow(Action action, absl::string_view client, Micros time, int64_t cost);

  const Hooks hooks_;
  std::mutex restarting_;  // If there are restarts, calls take turns.
  std::vector<PolicySpec> policies_;
  std::unique_ptr<Limiter> limiter_;
  int64_t flooded_ = 0;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_ENGINE_DRIVER_H_
