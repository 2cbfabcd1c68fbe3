#include "core/store/redis/restore.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/store/redis/client/client.h"
#include "core/store/redis/keyspace_monitor.h"
#include "core/store/redis/script_call.h"

namespace sluice::redis {
namespace {

constexpr size_t kMarksPerCall = 1024;
// Nobody waits for these calls, and a long log takes a while.
constexpr Micros kRestoreTimeout = 5 * kSecond;

class Restorer {
 public:
  Restorer(const RedisOptions& options, std::shared_ptr<const Tls> tls, CounterTables& counters,
           const FingerprintKey& secret, const PolicySet& policies)
      : options_(options),
        counters_(counters),
        policies_(policies),
        layout_(options),
        client_(loop_, options, std::move(tls),
                {.on_topology = [this] { loop_.Stop(); }, .on_connected = [](auto&&...) {}}),
        keyspace_{.secret = secret} {
    for (Group& group : groups_) group.call.Clear(ScriptNeeds::Purpose::kRestore);
  }

  absl::Status Run() {
    loop_.Run();
    SLUICE_RETURN_IF_ERROR(client_.topology());
    keyspace_.is_cluster = client_.is_cluster();
    const std::string secret_key = layout_.SecretKey();
    SLUICE_RETURN_IF_ERROR(Ask(0, Command({"SET", secret_key, kRestoringMark, "NX"})).status());
    SLUICE_ASSIGN_OR_RETURN(const std::string held, Ask(0, Command({"GET", secret_key})));
    if (held != kRestoringMark) {
      return absl::FailedPreconditionError(absl::StrCat(
          "--restore needs an empty Redis, but servers have used ", options_.Describe(),
          ". Leave the flag out to go on with that, or give another --store-prefix"));
    }
    Log(LogLevel::kInfo, "writing the backup to Redis; other servers will wait for that");
    if (keyspace_.is_cluster) SLUICE_RETURN_IF_ERROR(PlacePolicies());
    for (size_t shard = 0; shard < kShards; ++shard)
      SLUICE_RETURN_IF_ERROR(AddShard(counters_.shard(shard)));
    for (size_t group = 0; group < kGroups; ++group) SLUICE_RETURN_IF_ERROR(Write(group));
    const FingerprintKey& secret = keyspace_.secret;
    return Ask(0, Command({"SET",
                           secret_key,
                           {reinterpret_cast<const char*>(secret.data()), secret.size()}}))
        .status();
  }

 private:
  struct Group {
    ScriptCall call;
    size_t marks = 0;
  };

  absl::StatusOr<std::string> Ask(size_t group, Command command) {
    std::optional<absl::StatusOr<std::string>> answer;
    client_.Send(SlotOfGroup(group), std::move(command), OnSilence::kWait,
                 [&](const Response& response) {
                   response.status.ok() ? answer.emplace(response.reply.text())
                                        : answer.emplace(response.status);
                   loop_.Stop();
                 });
    while (!answer) loop_.Run();
    return *answer;
  }

  absl::Status PlacePolicies() {
    for (const auto& limit : counters_.budget().Limits()) {
      const uint64_t id = StableId(limit->name().policy);
      if (limit->name().scope != Scope::kClient || keyspace_.placements.contains(id)) continue;
      const Policy* policy = policies_.Find(limit->name().policy);
      const Placement offer = policy != nullptr ? SuitablePlacement(*policy) : Placement::kSpread;
      SLUICE_ASSIGN_OR_RETURN(const std::string in_force,
                              Ask(0, PlacementsCommand(layout_, {{id, offer}})));
      keyspace_.placements[id] = static_cast<Placement>(in_force[0]);
      if (policy != nullptr && policy->ip_prefix()) NoteNarrowRanges(*policy, id);
    }
    return absl::OkStatus();
  }

  void NoteNarrowRanges(const Policy& policy, uint64_t id) {
    for (const auto& [range, entry] : policy.overrides()) {
      const Network client = policy.ClientOf(Network::FromBytes(range), &entry);
      prefixes_[{id, Fingerprint(keyspace_.secret, client.bytes())}] =
          PrefixFingerprint(policy, client.bytes(), keyspace_.secret);
    }
  }

  absl::Status AddShard(Shard& shard) {
    absl::Status added;
    const ScopedLock lock(shard.lock);
    shard.ForEachTable([&](const Table& table) {
      table.Scan([&](const Counter& counter) {
        const CounterKey key = counter.key();
        if (added.ok()) added = Add(table.limit().name(), key.fingerprint, counter);
        if (added.ok() && key.uncertain) {
          added = Add(table.limit().name(), key.fingerprint + CounterKey::kUncertainty, counter);
        }
        return added.ok();
      });
    });
    return added;
  }

  absl::Status Add(const LimitName& limit, uint64_t fingerprint, const Counter& counter) {
    const auto prefix = prefixes_.find({StableId(limit.policy), fingerprint});
    const Place place = {
        .group =
            GroupOf(limit, prefix != prefixes_.end() ? prefix->second : fingerprint, keyspace_),
        .id = {counter.rule().kind(), limit.id, fingerprint},
        .since = counters_.latest()};
    Group& group = groups_[place.group];
    group.call.AddCounter(Target(counter.rule(), place), counter.state(),
                          counter.rule().has_real_amounts());
    group.marks += counter.state().size();
    return group.marks >= kMarksPerCall ? Write(place.group) : absl::OkStatus();
  }

  absl::Status Write(size_t index) {
    Group& group = groups_[index];
    if (std::exchange(group.marks, 0) == 0) return absl::OkStatus();
    const auto time = options_.caller_clock ? std::optional(counters_.latest()) : std::nullopt;
    Command command = group.call.ToCommand(layout_, index, time);
    group.call.Clear(ScriptNeeds::Purpose::kRestore);
    return Ask(index, std::move(command)).status();
  }

  const RedisOptions& options_;
  CounterTables& counters_;
  const PolicySet& policies_;
  const KeyLayout layout_;
  EventLoop loop_;
  Client client_;
  Keyspace keyspace_;
  // For a policy and the fingerprint of a range that it lists, the fingerprint that picks its
  // group.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, uint64_t> prefixes_;
  std::vector<Group> groups_{kGroups};
};

}  // namespace
}  // namespace sluice::redis

namespace sluice {

absl::Status RestoreIntoRedis(const RedisOptions& options, CounterTables& counters,
                              const FingerprintKey& secret, const PolicySet& policies) {
  SLUICE_RETURN_IF_ERROR(redis::CheckPrefix(options.prefix));
  SLUICE_ASSIGN_OR_RETURN(std::shared_ptr<redis::Tls> tls, redis::Tls::Load(options));
  RedisOptions patient = options;
  patient.timeout = std::max(options.timeout, redis::kRestoreTimeout);
  return redis::Restorer(patient, std::move(tls), counters, secret, policies).Run();
}

}  // namespace sluice
