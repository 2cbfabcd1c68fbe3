#include "core/store/redis/client/sentinel_monitor.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace sluice::redis {
namespace {

// After a planned failover the old primary goes on taking writes, so no error prompts a look.
constexpr Micros kSentinelInterval = 200 * kMillisecond;

}  // namespace

SentinelMonitor::SentinelMonitor(const EventLoop& loop, const RedisOptions& options, const Tls* tls,
                                 Nodes& nodes, OnOutcome on_outcome)
    : settings_{loop, tls, options.sentinel_login, options.timeout},
      name_(options.primary_name),
      nodes_(nodes),
      on_outcome_(std::move(on_outcome)),
      next_(loop, [this] { AskAll(); }) {
  for (const RedisAddress& address : options.addresses) sentinels_.emplace_back(settings_, address);
  next_.Restart(0);
}

void SentinelMonitor::AskAll() {
  next_.Restart(kSentinelInterval);
  for (Sentinel& sentinel : sentinels_) {
    if (!std::exchange(sentinel.is_being_asked, true)) Ask(sentinel);
  }
}

// Only the second command names a promoted replica before its failover is over.
void SentinelMonitor::Ask(Sentinel& sentinel) {
  Connection& node = sentinel.connection;
  const auto epoch = std::make_shared<int64_t>();
  node.Send(
      Command({"SENTINEL", "MASTER", name_}), OnSilence::kWait,
      [epoch](const Response& facts) { *epoch = facts.reply.Field("config-epoch").number(); });
  node.Send(Command({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name_}), OnSilence::kWait,
            [this, &sentinel, &node, epoch](const Response& response) {
              const Reply& address = response.reply;
              sentinel.is_being_asked = false;
              sentinel.epoch = *epoch;
              sentinel.primary.reset();
              sentinel.failure = response.status;
              if (address.size() == 2) {
                sentinel.primary = {std::string(address[0].text()),
                                    static_cast<int>(address[1].number())};
              } else if (response.Is("ERR unknown command")) {
                sentinel.failure = node.Failure("it is not a Sentinel");
              } else if (response.status.ok()) {
                sentinel.failure = node.Failure("it watches no primary named " + Quoted(name_));
              }
              Choose();
            });
}

void SentinelMonitor::Choose() {
  const auto rank = [this](const Sentinel& one) {
    return std::tuple(one.primary.has_value(), one.epoch, one.primary == primary_);
  };
  const Sentinel& best =
      *std::max_element(sentinels_.begin(), sentinels_.end(),
                        [&](const Sentinel& a, const Sentinel& b) { return rank(a) < rank(b); });
  // Only all of them together can go back on a failover, as when they have been set up afresh.
  const auto has_answered = [](const Sentinel& one) { return one.primary.has_value(); };
  if (best.primary &&
      (best.epoch >= epoch_ || std::all_of(sentinels_.begin(), sentinels_.end(), has_answered))) {
    epoch_ = best.epoch;
    is_without_sentinels_ = false;
    if (std::exchange(primary_, best.primary) != best.primary) {
      Log(LogLevel::kInfo,
          "Sentinel says that the primary is " + Printable(best.primary->ToString()));
    }
    nodes_.GiveAllTo(*best.primary);
    return on_outcome_(absl::OkStatus(), /*is_cluster=*/false);
  }
  const auto has_failed = [](const Sentinel& one) { return !one.failure.ok(); };
  if (!std::all_of(sentinels_.begin(), sentinels_.end(), has_failed)) return;
  const std::string cause =
      absl::StrCat("no Sentinel names the primary. ", sentinels_.front().failure.message());
  if (!primary_) return on_outcome_(absl::UnavailableError(cause), /*is_cluster=*/false);
  if (!std::exchange(is_without_sentinels_, true)) Log(LogLevel::kWarning, cause);
}

}  // namespace sluice::redis
