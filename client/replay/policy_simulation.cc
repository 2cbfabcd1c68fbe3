#include "client/replay/policy_simulation.h"

#include <algorithm>
#include <utility>

#include "client/replay/timeline.h"
#include "core/policy/address.h"
#include "core/store/memory/memory_store.h"

namespace sluice::replay {
namespace {

constexpr size_t kMostRefusedShown = 10;

}  // namespace

PolicySimulation::PolicySimulation(std::unique_ptr<PolicySet> policies, const ClientIndex& clients)
    : policy_(*policies->policies().front()),
      clients_(clients),
      limiter_(std::move(policies), std::make_unique<MemoryStore>(MemoryOptions{})),
      refusals_(policy_.limits().size()) {
  report_.name = policy_.name();
  for (const Limit& limit : policy_.limits()) {
    const Settings& settings = limit.algorithm->settings();
    std::optional<BurstSizer>& sizer = sizers_.emplace_back();
    if (settings.burst > 0) sizer.emplace(settings);
  }
}

void PolicySimulation::Decide(absl::Span<const Visit> visits) {
  batch_.Clear();
  for (const Visit& visit : visits) {
    batch_.Add(Action::kAllow).time = visit.time;
    batch_.AddCharge(
        {.policy = policy_.name(), .client = clients_.name(visit.client), .cost = visit.cost});
  }
  limiter_.DecideAndWait(batch_);
  by_client_.resize(clients_.size());
  for (size_t i = 0; i < visits.size(); ++i) Count(visits[i], batch_.decision(i));
  report_.peak_memory_bytes =
      std::max(report_.peak_memory_bytes, limiter_.store().status().memory_bytes);
}

void PolicySimulation::Count(const Visit& visit, const Decision& decision) {
  Timeline::Step& step = StepAt(report_.timeline, visit.time);
  if (!decision.error.ok()) {
    if (report_.invalid++ == 0) report_.first_error = std::string{decision.error.message()};
    return;
  }
  const uint32_t client = CountedAs(visit.client);
  ++(decision.allowed ? step.allowed : step.refused);
  ++(decision.allowed ? by_client_[client].allowed : by_client_[client].refused);
  if (!decision.allowed) ++refusals_[decision.refused_by->limit->index];
  for (const Check& check : decision.checks) {
    const Limit& limit = *check.limit;
    if (limit.shadow && check.wait > 0 && decision.allowed) ++refusals_[limit.index];
    std::optional<BurstSizer>& sizer = sizers_[limit.index];
    // A client whose override sets other numbers has no say in the limit's own burst.
    if (sizer && check.algorithm == limit.algorithm.get()) {
      sizer->Add(limit.scope == Scope::kClient ? client : 0, visit.cost, visit.time);
    }
  }
}

uint32_t PolicySimulation::CountedAs(uint32_t logged_client) {
  if (!policy_.ip_prefix()) return logged_client;
  network_of_.resize(clients_.size());
  std::optional<uint32_t>& network = network_of_[logged_client];
  if (!network) {
    const std::string& name = clients_.name(logged_client);
    const std::optional<Network> address = Network::ParseAddress(name);
    network = networks_.NumberOf(address ? policy_.ClientOf(*address).ToString() : name);
  }
  return *network;
}

std::vector<ClientReport> PolicySimulation::MostRefused() const {
  const ClientIndex& names = policy_.ip_prefix() ? networks_ : clients_;
  std::vector<ClientReport> most;
  for (uint32_t client = 0; client < by_client_.size(); ++client) {
    const Outcomes& outcomes = by_client_[client];
    if (outcomes.refused <= (most.size() == kMostRefusedShown ? most.back().refused : 0)) continue;
    const auto place = std::find_if(most.begin(), most.end(), [&](const ClientReport& other) {
      return other.refused < outcomes.refused;
    });
    most.insert(place, {names.name(client), outcomes.allowed, outcomes.refused});
    if (most.size() > kMostRefusedShown) most.pop_back();
  }
  return most;
}

PolicyReport PolicySimulation::Result() const {
  PolicyReport report = report_;
  for (const Outcomes& outcomes : by_client_) {
    report.allowed += outcomes.allowed;
    report.refused += outcomes.refused;
    report.clients += outcomes.allowed + outcomes.refused > 0;
    report.clients_refused += outcomes.refused > 0;
  }
  for (const Limit& limit : policy_.limits()) {
    const std::optional<BurstSizer>& sizer = sizers_[limit.index];
    report.limits.push_back({limit.name, limit.Describe(), limit.shadow, refusals_[limit.index],
                             sizer ? std::optional(sizer->Advice()) : std::nullopt});
  }
  report.most_refused = MostRefused();
  return report;
}

}  // namespace sluice::replay
