#ifndef SLUICE_CLIENT_REPLAY_POLICY_SIMULATION_H_
#define SLUICE_CLIENT_REPLAY_POLICY_SIMULATION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "client/replay/burst_sizer.h"
#include "client/replay/client_index.h"
#include "client/replay/entry.h"
#include "client/replay/report.h"
#include "core/limiter/limiter.h"

namespace sluice::replay {

// One policy on a limiter of its own, and the tally of what it decides.
class PolicySimulation {
 public:
  // `policies` holds the one policy. `clients` numbers the log's clients, and must outlive this.
  PolicySimulation(std::unique_ptr<PolicySet> policies, const ClientIndex& clients);

  // Visits come in time order.
  void Decide(absl::Span<const Visit> visits);

  PolicyReport Result() const;

 private:
  struct Outcomes {
    int64_t allowed = 0;
    int64_t refused = 0;
  };

  void Count(const Visit& visit, const Decision& decision);
  uint32_t CountedAs(uint32_t logged_client);
  std::vector<ClientReport> MostRefused() const;

  const Policy& policy_;
  const ClientIndex& clients_;
  Limiter limiter_;
  Batch batch_;
  PolicyReport report_;
  std::vector<Outcomes> by_client_;
  // By limit.
  std::vector<int64_t> refusals_;
  std::vector<std::optional<BurstSizer>> sizers_;

  // Under `ip_prefix` the clients are networks. For each logged client, the number of its network.
  ClientIndex networks_;
  std::vector<std::optional<uint32_t>> network_of_;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_POLICY_SIMULATION_H_
