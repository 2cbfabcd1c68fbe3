#ifndef SLUICE_CLIENT_REPLAY_TRIAL_H_
#define SLUICE_CLIENT_REPLAY_TRIAL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "client/replay/burst_sizer.h"
#include "client/replay/entry.h"
#include "client/replay/report.h"
#include "client/replay/roster.h"
#include "core/limiter/limiter.h"

namespace sluice::replay {

// One policy on a limiter of its own, and the tally of what it decides.
class Trial {
 public:
  // `policies` holds the one policy. `roster` numbers the log's clients, and must outlive this.
  Trial(std::unique_ptr<PolicySet> policies, const Roster& roster);

  // Visits come in time order.
  void Decide(absl::Span<const Visit> visits);

  PolicyReport Result() const;

 private:
  struct Outcomes {
    int64_t allowed = 0;
    int64_t refused = 0;
  };

  void Count(const Visit& visit, const Request& request);
  uint32_t CountedAs(uint32_t logged_client);
  std::vector<ClientReport> MostRefused() const;

  const Policy& policy_;
  const Roster& roster_;
  Limiter limiter_;
  Batch batch_;
  PolicyReport report_;
  std::vector<Outcomes> by_client_;
  // By limit.
  std::vector<int64_t> refusals_;
  std::vector<std::optional<BurstSizer>> sizers_;

  // Under `ip_prefix` the clients are networks. For each logged client, the number of its network.
  Roster networks_;
  std::vector<std::optional<uint32_t>> network_of_;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_TRIAL_H_
