#include "service/handler.h"

#include <string>

#include "core/base/text.h"
#include "service/api/convert.h"

namespace sluice {
namespace {

constexpr size_t kMostRefusedShown = 10;

void Summarize(const Policy& policy, v1::PolicySummary& summary) {
  summary.set_name(policy.name());
  summary.set_allowed(policy.counts().allowed);
  summary.set_refused(policy.counts().refused);
  summary.set_overrides(static_cast<int64_t>(policy.override_count()));
  for (const Limit& limit : policy.limits()) {
    v1::LimitSummary& entry = *summary.add_limits();
    entry.set_name(limit.name);
    entry.set_description(limit.Describe());
    entry.set_shadow(limit.shadow);
    entry.set_refused(limit.shadow ? limit.counts->shadow_refused : limit.counts->refused);
  }
}

void Summarize(const StoreStatus& store, v1::StoreSummary& summary) {
  summary.set_kind(std::string(store.kind));
  summary.set_ready(store.ready);
  summary.set_problem(store.problem);
  summary.set_clients(store.clients);
  summary.set_memory_bytes(store.memory_bytes);
  summary.set_max_memory_bytes(store.max_memory_bytes);
  summary.set_overflows(store.forgotten);
  summary.set_largest_forgotten_share(store.largest_forgotten_share);
  summary.set_errors(store.errors);
  summary.set_disk_bytes(store.disk_bytes);
}

}  // namespace

v1::GetStatusResponse Handler::GetStatus() const {
  v1::GetStatusResponse status;
  status.set_version(SLUICE_VERSION);
  const auto uptime = std::chrono::steady_clock::now() - started_;
  SetDuration(std::chrono::floor<std::chrono::microseconds>(uptime).count(),
              *status.mutable_uptime());
  const std::shared_ptr<const PolicySet> policies = limiter_.policies();
  for (const auto& policy : policies->policies()) {
    const bool unused = policy->counts().allowed == 0 && policy->counts().refused == 0;
    if (!policy->implicit() || !unused) Summarize(*policy, *status.add_policies());
  }
  Summarize(limiter_.store().status(), *status.mutable_store());
  for (const RefusedClients::Entry& entry : metrics_.refused_clients.Top(kMostRefusedShown)) {
    v1::RefusedClient& client = *status.add_most_refused();
    // Names that came over HTTP or from Envoy can be any bytes, which a string field cannot.
    client.set_client(IsUtf8(entry.client) ? entry.client : Printable(entry.client));
    client.set_policy(entry.policy);
    client.set_refusals(entry.refusals);
  }
  status.set_reloads(metrics_.reloads);
  status.set_failed_reloads(metrics_.failed_reloads);
  return status;
}

}  // namespace sluice
