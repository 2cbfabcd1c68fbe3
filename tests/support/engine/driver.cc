#include "tests/support/engine/driver.h"

#include <sstream>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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
  if (decision.refused_by != nullptr) {
    answer.policy = decision.refused_by->limit->policy->name();
    answer.limit = decision.refused_by->limit->name;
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
  const auto words = [](const Settings& settings) {
    return MakeAlgorithm(settings).value()->Describe();
  };
  std::ostringstream out;
  for (const PolicySpec& policy : policies) {
    for (const LimitSpec& limit : policy.limits) {
      out << policy.name << "/" << limit.name << ": " << words(limit.settings)
          << (limit.shadow ? ", shadow" : "")
          << (limit.scope == Scope::kService ? ", service-wide\n" : "\n");
    }
    if (policy.ip_prefix) out << policy.name << " counts by /" << policy.ip_prefix->v4 << "\n";
    for (const OverrideSpec& entry : policy.overrides) {
      for (const OverrideSpec::Change& change : entry.changes) {
        out << policy.name << "/" << change.limit << " for " << absl::StrJoin(entry.clients, " ")
            << ": " << (change.settings ? words(*change.settings) : "unlimited") << "\n";
      }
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

std::vector<Settings> EveryAlgorithm(int64_t limit) {
  return {Bucket(limit, kHour), BucketAtRate(limit, 7, kDay), Sliding(limit, kDay),
          Fixed(limit, kDay),   Fixed(limit, kDay, true),     Exponential(limit, kDay)};
}

std::vector<PolicySpec> DefaultPolicy(std::vector<LimitSpec> limits) {
  return {{.name = kDefaultPolicy, .limits = std::move(limits)}};
}

Driver::Driver(const std::vector<PolicySpec>& policies, std::unique_ptr<Store> store, Hooks hooks)
    : hooks_(std::move(hooks)),
      policies_(policies),
      limiter_(std::make_unique<Limiter>(Compile(policies), std::move(store))) {}

void Driver::Reload(const std::vector<PolicySpec>& policies) {
  const std::lock_guard turn(restarting_);
  limiter_->Reload(Compile(policies_ = policies));
}

std::vector<Answer> Driver::DecideBatch(const std::vector<Call>& calls) {
  std::unique_lock turn(restarting_, std::defer_lock);
  if (hooks_.restart) {
    turn.lock();
    if (std::unique_ptr<Store> next = hooks_.restart(limiter_->store())) {
      limiter_ = std::make_unique<Limiter>(Compile(policies_), std::move(next));
    }
  }
  Batch batch;
  for (const Call& call : calls) {
    Request& request = batch.Add(call.action);
    request.detail = call.detail;
    if (limiter_->store().uses_caller_time() && call.action != Action::kReset) {
      request.time = call.time;
    }
    for (const Charge& charge : call.charges) batch.AddCharge(charge);
  }
  limiter_->DecideAndWait(batch);
  if (hooks_.after_call) hooks_.after_call(limiter_->store());

  std::vector<Answer> answers;
  for (const Decision& decision : batch.decisions()) answers.push_back(ToAnswer(decision));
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

int Driver::Flood(int count, Micros time, absl::string_view policy) {
  std::vector<std::string> names(100);
  Batch batch;
  int passed = 0;
  for (; count > 0; count -= static_cast<int>(batch.size())) {
    batch.Clear();
    for (std::string& name : absl::MakeSpan(names).subspan(0, count)) {
      Request& request = batch.Add(Action::kAllow);
      if (limiter_->store().uses_caller_time()) request.time = time;
      batch.AddCharge({policy, name = absl::StrCat("flood", ++flooded_)});
    }
    limiter_->DecideAndWait(batch);
    for (const Decision& decision : batch.decisions()) passed += decision.allowed ? 1 : 0;
  }
  return passed;
}

}  // namespace sluice::testing
