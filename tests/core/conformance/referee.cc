#include "tests/core/conformance/referee.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

namespace sluice::testing {
namespace {

// `wait` is the time until `cost` fits: it does then, and does not a microsecond sooner.
void ExpectFirstFit(const Simulation& counter, int64_t cost, Micros now, Micros wait) {
  ASSERT_GT(wait, 0);
  EXPECT_GE(counter.RoomAt(now + wait).possibly, cost) << "a wait of " << wait << " is too short";
  EXPECT_LT(counter.RoomAt(now + wait - 1).surely, cost) << "a wait of " << wait << " is too long";
}

}  // namespace

Micros Referee::Play(const Call& call) {
  SCOPED_TRACE(::testing::Message() << call);
  const Micros now = std::max(call.time, latest_);
  std::vector<Demand> demands = DemandsOf(call, now);
  if (call.action == Action::kAdjust) {
    Adjust(call, demands, now);
    return now;
  }

  // The peek also settles what rounding leaves open to the simulations.
  const Answer peek = driver_.Decide({call.charges, call.time, Action::kPeek, /*detail=*/true});
  for (Demand& demand : demands) {
    demand.fits = Find(peek, demand).retry_after == 0;
    EXPECT_TRUE(!demand.fits || demand.cost <= demand.counter->RoomAt(now).possibly) << peek;
  }
  CheckAnswer(peek, demands, now);

  for (const Demand& demand : demands) {
    const bool counts_refusal = demand.counter->settings().count_refused && !demand.limit->shadow;
    if (demand.fits ? peek.allowed : counts_refusal && !demand.IsHopeless()) Record(demand, now);
  }
  const Answer answer = driver_.Decide(call);
  EXPECT_EQ(answer.limits.size(), call.detail ? demands.size() : 0);
  CheckAnswer(answer, demands, now);

  const Micros due = now + answer.retry_after;
  if (answer.allowed || answer.exceeds_capacity || due > kLatestTime) return now;
  ProbeWait(call, due);
  return due;
}

std::vector<Referee::Demand> Referee::DemandsOf(const Call& call, Micros now) {
  std::vector<Demand> demands;
  for (size_t i = 0; i < call.charges.size(); ++i) {
    const Charge& charge = call.charges[i];
    const PolicySpec& policy = store_.policy(charge.policy);
    for (const LimitSpec& limit : policy.limits) {
      const auto counter = store_.Read(policy, limit, charge.client, now, latest_);
      if (!counter) continue;
      auto demand = std::find_if(demands.begin(), demands.end(),
                                 [&](const Demand& d) { return d.place == counter->place; });
      if (demand == demands.end()) {
        demand = demands.insert(demand, {policy.name, &limit, counter->place, counter->simulation});
      }
      demand->charges |= uint64_t{1} << i;
      demand->cost += charge.cost;
    }
  }
  return demands;
}

void Referee::Adjust(const Call& call, const std::vector<Demand>& demands, Micros now) {
  const Answer answer = driver_.Decide(call);
  SCOPED_TRACE(::testing::Message() << answer);
  const auto is_counted = [&](const Demand& demand) {
    return demand.cost <= 0 || demand.counter->CanCount(demand.cost, now);
  };
  const bool is_valid = std::all_of(demands.begin(), demands.end(), [&](const Demand& demand) {
    return demand.limit->shadow || is_counted(demand);
  });
  EXPECT_EQ(answer.error.ok(), is_valid);
  if (!is_valid) return;
  for (const Demand& demand : demands) {
    if (is_counted(demand)) Record(demand, now);
  }
  CheckRemaining(answer, demands, now);
}

void Referee::Record(const Demand& demand, Micros now) {
  if (demand.cost == 0) return;
  Simulation& counter = *(*demand.place = demand.counter);
  demand.cost > 0 ? counter.Spend(demand.cost, now) : counter.Refund(-demand.cost, now);
  latest_ = now;
}

void Referee::ProbeWait(Call call, Micros due) {
  call.action = Action::kPeek;
  call.time = due - 1;
  const Answer early = driver_.Decide(call);
  EXPECT_EQ(early.retry_after, 1) << early;
  call.time = due;
  const Answer on_time = driver_.Decide(call);
  EXPECT_TRUE(on_time.allowed) << on_time;
}

const LimitAnswer& Referee::Find(const Answer& answer, const Demand& demand) {
  for (const LimitAnswer& limit : answer.limits) {
    if (limit.policy == demand.policy && limit.name == demand.limit->name &&
        limit.charges == demand.charges) {
      return limit;
    }
  }
  throw std::runtime_error("no detail of " + demand.limit->name + ": " + answer.error.ToString());
}

void Referee::CheckAnswer(const Answer& answer, const std::vector<Demand>& demands, Micros now) {
  SCOPED_TRACE(::testing::Message() << answer);
  ASSERT_TRUE(answer.error.ok());
  bool passes = true;
  bool hopeless = false;
  bool names_the_longest_wait = false;
  for (const Demand& demand : demands) {
    if (!answer.limits.empty()) CheckLimit(Find(answer, demand), demand, now);
    if (demand.limit->shadow || demand.fits) continue;
    passes = false;
    hopeless |= demand.IsHopeless();
    const Micros due = now + answer.retry_after;
    if (!answer.exceeds_capacity) {
      EXPECT_GE(demand.counter->RoomAt(due).possibly, demand.cost);
    }
    if (demand.policy == answer.policy && demand.limit->name == answer.limit) {
      names_the_longest_wait |= answer.exceeds_capacity
                                    ? demand.IsHopeless()
                                    : demand.counter->RoomAt(due - 1).surely < demand.cost;
    }
  }
  EXPECT_EQ(answer.allowed, passes);
  EXPECT_EQ(answer.exceeds_capacity, hopeless);
  EXPECT_EQ(names_the_longest_wait, !passes);
  if (passes || hopeless) {
    EXPECT_EQ(answer.retry_after, passes ? 0 : kCentury);
  }
  CheckRemaining(answer, demands, now);
}

void Referee::CheckRemaining(const Answer& answer, const std::vector<Demand>& demands, Micros now) {
  Room least = {kUnlimited, kUnlimited};
  for (const Demand& demand : demands) {
    if (demand.limit->shadow) continue;
    const Room room = demand.counter->RoomAt(now);
    least = {std::min(least.surely, room.surely), std::min(least.possibly, room.possibly)};
  }
  EXPECT_GE(answer.remaining, std::max<int64_t>(0, least.surely));
  EXPECT_LE(answer.remaining, std::max<int64_t>(0, least.possibly));
}

void Referee::CheckLimit(const LimitAnswer& answer, const Demand& demand, Micros now) {
  SCOPED_TRACE(demand.policy + "/" + demand.limit->name);
  const Simulation& counter = *demand.counter;
  const Room room = counter.RoomAt(now);
  const int64_t capacity = CapacityOf(demand.counter->settings());
  EXPECT_EQ(answer.capacity, capacity);
  EXPECT_GE(answer.remaining, std::max<int64_t>(0, room.surely));
  EXPECT_LE(answer.remaining, std::max<int64_t>(0, room.possibly));

  if (demand.fits) {
    EXPECT_EQ(answer.retry_after, 0);
  } else if (demand.IsHopeless()) {
    EXPECT_EQ(answer.retry_after, kCentury);
  } else {
    ExpectFirstFit(counter, demand.cost, now, answer.retry_after);
  }

  if (answer.remaining == capacity) {
    EXPECT_EQ(answer.more_after, 0);
  } else {
    ExpectFirstFit(counter, answer.remaining + 1, now, answer.more_after);
  }

  // An exponential limit has room for its whole capacity well before it has forgotten its rate.
  const bool exponential = demand.counter->settings().algorithm == AlgorithmKind::kExponential;
  EXPECT_EQ(answer.rate.has_value(), exponential);
  if (exponential || answer.reset_after == 0) {
    EXPECT_EQ(counter.RoomAt(now + answer.reset_after).possibly, capacity);
  } else {
    ExpectFirstFit(counter, capacity, now, answer.reset_after);
  }
}

}  // namespace sluice::testing
