#include "tests/support/engine/driver.h"

#include <sstream>
#include <stdexcept>
#include <utility>

#include "core/base/text.h"
#include "core/policy/policy.h"

namespace sluice::testing {
namespace {

std::unique_ptr<PolicySet> Compile(const std::vector<PolicySpec>& specs) {
  absl::StatusOr<std::unique_ptr<PolicySet>> policies = PolicySet::Create(specs);
  if (!policies.ok()) throw std::invalid_argument(policies.status().ToString());
  return *std::move(policies);
}

Answer ToAnswer(const Decision& decision) {
  if (!decision.error.ok()) return {.error = decision.error};
  Answer answer{.allowed = decision.allowed,
                .exceeds_capacity = decision.exceeds_capacity,
                .degraded = decision.degraded,
                .retry_after = decision.retry_after,
                .remaining = decision.remaining};
  if (decision.limit != nullptr) {
    answer.policy = decision.limit->policy->name();
    answer.limit = decision.limit->name;
  }
  for (const LimitStatus& status : decision.limits) {
    answer.limits.push_back({status.limit->policy->name(), status.limit->name, status.charges,
                             status.algorithm->capacity(), status.remaining, status.retry_after,
                             status.more_after, status.reset_after, status.rate});
  }
  return answer;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Call& call) {
  constexpr const char* kActions[] = {"allow", "peek", "adjust", "reset"};
  out << kActions[static_cast<int>(call.action)] << " at " << call.time;
  for (const Charge& charge : call.charges) {
    out << " [" << Quoted(charge.policy) << " " << Quoted(charge.client) << " " << charge.cost
        << (charge.incurred ? " incurred" : "") << (charge.alternative ? " alternative" : "");
    if (charge.limit) out << " limit " << *charge.limit;
    out << "]";
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const Answer& answer) {
  if (!answer.error.ok()) return out << answer.error;
  out << (answer.allowed ? "allowed" : "refused by " + answer.policy + "/" + answer.limit)
      << (answer.exceeds_capacity ? ", exceeds capacity" : "")
      << (answer.degraded ? ", degraded" : "") << ", wait " << answer.retry_after << ", remaining "
      << answer.remaining;
  for (const LimitAnswer& limit : answer.limits) {
    out << "\n  " << limit.policy << "/" << limit.name << ": remaining " << limit.remaining
        << ", wait " << limit.retry_after << ", more after " << limit.more_after << ", reset after "
        << limit.reset_after << ", rate " << limit.rate.value_or(0);
  }
  return out;
}

std::string Describe(const std::vector<PolicySpec>& policies) {
  std::ostringstream out;
  for (const PolicySpec& policy : policies) {
    for (const LimitSpec& limit : policy.limits) {
      const Settings& settings = limit.settings;
      out << policy.name << "/" << limit.name << ": algorithm "
          << static_cast<int>(settings.algorithm) << ", " << settings.limit << " per "
          << settings.window << ", burst " << settings.burst << (settings.aligned ? " aligned" : "")
          << (settings.count_refused ? " count_refused" : "") << (limit.shadow ? " shadow" : "")
          << (limit.scope == Scope::kService ? " service-wide\n" : "\n");
    }
  }
  return out.str();
}

Settings Bucket(int64_t burst, Micros refill_every) { return BucketAtRate(burst, 1, refill_every); }

Settings BucketAtRate(int64_t burst, int64_t limit, Micros window) {
  return {AlgorithmKind::kTokenBucket, limit, window, burst};
}

Settings Sliding(int64_t limit, Micros window) {
  return {AlgorithmKind::kSlidingWindow, limit, window};
}

Settings Fixed(int64_t limit, Micros window, bool aligned) {
  return {AlgorithmKind::kFixedWindow, limit, window, /*burst=*/0, aligned};
}

Settings Exponential(int64_t limit, Micros window, bool count_refused) {
  return {AlgorithmKind::kExponential, limit, window, 0, /*aligned=*/false, count_refused};
}

std::vector<PolicySpec> DefaultPolicy(std::vector<LimitSpec> limits) {
  return {{.name = kDefaultPolicy, .limits = std::move(limits)}};
}

Driver::Driver(const std::vector<PolicySpec>& policies, std::unique_ptr<Store> store,
               std::function<void(Store&)> after_call)
    : limiter_(Compile(policies), std::move(store)), after_call_(std::move(after_call)) {}

void Driver::Reload(const std::vector<PolicySpec>& policies) { limiter_.Reload(Compile(policies)); }

std::vector<Answer> Driver::DecideBatch(const std::vector<Call>& calls) {
  Batch batch;
  for (const Call& call : calls) {
    Request& request = batch.Add(call.action);
    request.detail = call.detail;
    if (limiter_.store().uses_caller_time() && call.action != Action::kReset) {
      request.time = call.time;
    }
    for (const Charge& charge : call.charges) batch.AddCharge(charge);
  }
  limiter_.DecideAndWait(batch);
  if (after_call_) after_call_(limiter_.store());

  std::vector<Answer> answers;
  for (const Request& request : batch.requests()) answers.push_back(ToAnswer(request.decision));
  return answers;
}

Answer Driver::DecideOrThrow(Action action, absl::string_view client, Micros time, int64_t cost) {
  Answer answer = Decide({{{.client = client, .cost = cost}}, time, action});
  if (!answer.error.ok()) throw std::runtime_error(answer.error.ToString());
  return answer;
}

Answer Driver::Allow(absl::string_view client, Micros time, int64_t cost) {
  return DecideOrThrow(Action::kAllow, client, time, cost);
}

Answer Driver::Peek(absl::string_view client, Micros time, int64_t cost) {
  return DecideOrThrow(Action::kPeek, client, time, cost);
}

Answer Driver::Adjust(absl::string_view client, Micros time, int64_t amount) {
  return DecideOrThrow(Action::kAdjust, client, time, amount);
}

void Driver::Reset(absl::string_view client) { DecideOrThrow(Action::kReset, client, 0, 0); }

int Driver::Passes(absl::string_view client, Micros time, int attempts) {
  int passed = 0;
  for (int i = 0; i < attempts; ++i) passed += Allow(client, time).allowed ? 1 : 0;
  return passed;
}

}  // namespace sluice::testing
