#ifndef SLUICE_CORE_STORE_REDIS_KEYSPACE_MONITOR_H_
#define SLUICE_CORE_STORE_REDIS_KEYSPACE_MONITOR_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/store/redis/client/client.h"
#include "core/store/redis/key_layout.h"
#include "core/store/redis/placement.h"

namespace sluice::redis {

// What stands in the secret's place while a backup is being restored.
inline constexpr absl::string_view kRestoringMark = "restoring a backup";

// Agrees with other servers, through Redis, on the secret that they hash names with and on each
// policy's placement. Once a second, and more often in trouble, it offers what it holds, in case
// Redis has lost it, and takes whatever Redis has. That also shows whether Redis takes writes, and
// gives its time. Not thread-safe.
class KeyspaceMonitor {
 public:
  using Offers = std::vector<std::pair<uint64_t, Placement>>;
  // Gets each refresh's outcome, and Redis's time if it was learnt.
  using OnOutcome = std::function<void(const absl::Status&, std::optional<Micros>)>;

  // The references must outlive it.
  KeyspaceMonitor(const EventLoop& loop, Client& client, const KeyLayout& layout,
                  Micros secret_wait, OnOutcome on_outcome);

  void RefreshNow() { RefreshIn(0); }
  void RefreshSoon();

  // Empty until Redis has been reached.
  const std::optional<Keyspace>& keyspace() const { return keyspace_; }

  // Adds these policies to the keyspace, which there must be, and then calls `done`.
  void AgreeOnPlacements(const Offers& offers, std::function<void(const absl::Status&)> done);

 private:
  void RefreshIn(Micros delay);
  void Refresh();
  void TakeSecret(const Response& response);
  void OfferPlacementsAgain();
  void Finish(const absl::Status& outcome, std::optional<Micros> time = std::nullopt);

  const EventLoop& loop_;
  Client& client_;
  const KeyLayout& layout_;
  const Micros secret_wait_;
  const OnOutcome on_outcome_;
  std::optional<Keyspace> keyspace_;

  std::optional<Micros> secret_missing_since_;
  Offers yet_to_offer_again_;
  bool is_refreshing_ = false;
  Timer next_;
};

// The call that offers placements. Its reply is those in force, as a string.
Command PlacementsCommand(const KeyLayout& layout, const KeyspaceMonitor::Offers& offers);

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_KEYSPACE_MONITOR_H_
