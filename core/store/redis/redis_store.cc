#include "core/store/redis/redis_store.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/mutex.h"
#include "core/base/status_macros.h"
#include "core/decision/decide.h"
#include "core/store/redis/client/client.h"
#include "core/store/redis/dispatcher.h"
#include "core/store/redis/job.h"
#include "core/store/redis/keyspace_monitor.h"

namespace sluice::redis {
namespace {

// About a third of a second of Redis's time.
constexpr size_t kMaxWaitingRequests = 65'536;
// How long a failed call shows in the status, and how long opening waits for a first answer.
constexpr Micros kFailureShown = 5 * kSecond;
constexpr Micros kFirstAnswerWait = kSecond;
// How long a store that is closing goes on trying to undo charges.
constexpr Micros kLastUndoWait = 5 * kSecond;

void WarnIfItEvicts(const RedisAddress& node, absl::string_view info) {
  if (!absl::StrContains(info, "maxmemory_policy:") ||
      absl::StrContains(info, "maxmemory_policy:noeviction")) {
    return;
  }
  Log(LogLevel::kWarning,
      node.Failure("it evicts keys when it is full, which hands clients a fresh limit: set its "
                   "maxmemory-policy to noeviction")
          .message());
}

// The policies of the batch's per-client counters that a cluster's keyspace is yet to place.
KeyspaceMonitor::Offers UnplacedPolicies(const Batch& batch, const Keyspace& keyspace) {
  absl::flat_hash_map<uint64_t, Placement> offers;
  for (const Check& check : batch.checks()) {
    if (const Policy* policy = UnplacedPolicy(check, keyspace))
      offers[StableId(policy->name())] = SuitablePlacement(*policy);
  }
  return {offers.begin(), offers.end()};
}

class RedisStore final : public Store {
 public:
  RedisStore(RedisOptions options, std::shared_ptr<const Tls> tls)
      : options_(std::move(options)),
        layout_(options_),
        client_(loop_, options_, std::move(tls),
                {.on_topology = [this] { monitor_.RefreshNow(); }, .on_connected = WarnIfItEvicts}),
        monitor_(loop_, client_, layout_, options_.secret_wait,
                 [this](const absl::Status& outcome, std::optional<Micros> time) {
                   NoteRefresh(outcome, time);
                 }),
        dispatcher_(loop_, client_, layout_, refusals_, options_.caller_clock,
                    {.on_decided = [this](Job& job) { Finish(job); },
                     .on_failure = [this](const absl::Status& failure) { NoteFailure(failure); },
                     .on_change = [this](Micros time) { latest_change_ = time; }}),
        closer_(loop_, [this] { CloseWhenDone(); }),
        health_(client_.topology()),
        thread_([this] { loop_.Run(); }) {
    const ScopedLock lock(mutex_);
    refresh_done_.wait_for(mutex_,
                           std::chrono::microseconds(kFirstAnswerWait + options_.secret_wait),
                           [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return refreshed_; });
  }

  ~RedisStore() override {
    loop_.Post([this] {
      closing_since_ = loop_.Now();
      CloseWhenDone();
    });
    thread_.join();
  }

  bool uses_caller_time() const override { return options_.caller_clock; }
  bool is_remote() const override { return true; }

  bool Decide(Batch& batch, const Done& done) override {
    for (size_t i = 0; i < batch.size(); ++i) {
      Decision& decision = batch.decision(i);
      if (decision.checks.empty() && decision.error.ok()) {
        sluice::Decide(batch.request(i), nullptr, 0, decision);
      }
    }
    if (batch.checks().empty()) return true;

    auto job = std::make_unique<Job>(batch, done);
    if (waiting_requests_.fetch_add(batch.size()) >= kMaxWaitingRequests) {
      waiting_requests_ -= batch.size();
      ++errors_;
      job->Abandon(
          absl::UnavailableError(options_.Describe() + ": too many requests are waiting for it"));
      return true;
    }
    if (Post(std::move(job))) loop_.Post([this] { TakeJobs(); });
    return false;
  }

  void ApplyReload(SettingsHistory& history) override {
    history.Begin(options_.caller_clock ? latest_change_.load() : loop_.Now() + clock_lag_);
    if (started_at_ < 0) started_at_ = history.began();
  }

  StoreStatus status() const override {
    const ScopedLock lock(mutex_);
    const bool show_failure = health_.ok() && loop_.Now() < failed_at_ + kFailureShown;
    return {.kind = "redis",
            .ready = health_.ok(),
            .problem = std::string((show_failure ? failure_ : health_).message()),
            .errors = errors_};
  }

 private:
  // Returns whether the inbox was empty. If it was not, the loop has been told already.
  bool Post(std::unique_ptr<Job> job) {
    const ScopedLock lock(mutex_);
    inbox_.push_back(std::move(job));
    return inbox_.size() == 1;
  }

  // The rest runs on the store's thread.

  void TakeJobs() {
    std::vector<std::unique_ptr<Job>> arrivals;
    absl::Status health;
    {
      const ScopedLock lock(mutex_);
      arrivals.swap(inbox_);
      health = health_;
    }
    for (std::unique_ptr<Job>& arrival : arrivals) {
      Job& job = *arrival;
      jobs_[&job] = std::move(arrival);
      Start(job, health);
    }
    dispatcher_.Flush();
  }

  // `failure` is why there is no keyspace, if there is none.
  void Start(Job& job, const absl::Status& failure) {
    const std::optional<Keyspace>& keyspace = monitor_.keyspace();
    if (!keyspace) {
      ++errors_;
      job.Abandon(failure);
      return Finish(job);
    }
    const auto begin = [this, &job, &known = *keyspace](const absl::Status& placed) {
      job.Begin({known, refusals_, loop_, started_at_, placed});
      dispatcher_.Start(job);
    };
    const KeyspaceMonitor::Offers unplaced = UnplacedPolicies(job.batch(), *keyspace);
    if (unplaced.empty()) return begin(absl::OkStatus());
    monitor_.AgreeOnPlacements(unplaced, [this, begin](const absl::Status& placed) {
      if (!placed.ok()) NoteFailure(placed);
      begin(placed);
      dispatcher_.Flush();
    });
  }

  void Finish(Job& job) {
    waiting_requests_ -= job.batch().size();
    jobs_.extract(&job).mapped()->Finish();
  }

  void CloseWhenDone() {
    const size_t undos = dispatcher_.unconfirmed_undos();
    if (waiting_requests_ > 0 || (undos > 0 && loop_.Now() < closing_since_ + kLastUndoWait)) {
      return closer_.Restart(kMillisecond);
    }
    if (undos > 0) Log(LogLevel::kError, "stopping with charges that Redis has not undone");
    loop_.Stop();
  }

  void NoteFailure(const absl::Status& failure) {
    ++errors_;
    client_.RefreshSoon();
    monitor_.RefreshSoon();
    const ScopedLock lock(mutex_);
    if (loop_.Now() >= failure_logged_at_ + kFailureShown) {
      failure_logged_at_ = loop_.Now();
      Log(LogLevel::kWarning, absl::StrCat("calls are failing: ", failure.message()));
    }
    failure_ = failure;
    failed_at_ = loop_.Now();
  }

  void NoteRefresh(const absl::Status& outcome, std::optional<Micros> redis_time) {
    if (redis_time) clock_lag_ = *redis_time - loop_.Now();
    const ScopedLock lock(mutex_);
    if (!outcome.ok() && outcome != health_) {
      Log(LogLevel::kError, absl::StrCat("the store is not ready: ", outcome.message()));
    } else if (outcome.ok() && !health_.ok() && refreshed_) {
      Log(LogLevel::kInfo, "the store is ready");
    }
    health_ = outcome;
    refreshed_ = true;
    refresh_done_.notify_one();
  }

  const RedisOptions options_;
  const KeyLayout layout_;

  // For the store's thread alone, but for the loop's Post and Now.
  EventLoop loop_;
  Client client_;
  KeyspaceMonitor monitor_;
  RecentRefusals refusals_;
  Dispatcher dispatcher_;
  absl::flat_hash_map<const Job*, std::unique_ptr<Job>> jobs_;
  Micros failure_logged_at_ = 0;
  Micros closing_since_ = 0;
  Timer closer_;

  std::atomic<size_t> waiting_requests_ = 0;
  std::atomic<int64_t> errors_ = 0;
  std::atomic<Micros> started_at_ = -1;
  std::atomic<Micros> clock_lag_ = 0;      // Behind Redis's.
  std::atomic<Micros> latest_change_ = 0;  // Under the caller's clock.

  mutable Mutex mutex_;
  std::condition_variable_any refresh_done_;
  std::vector<std::unique_ptr<Job>> inbox_ ABSL_GUARDED_BY(mutex_);
  bool refreshed_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status health_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  Micros failed_at_ ABSL_GUARDED_BY(mutex_) = 0;

  std::thread thread_;
};

}  // namespace
}  // namespace sluice::redis

namespace sluice {

absl::StatusOr<std::unique_ptr<Store>> OpenRedisStore(const RedisOptions& options) {
  SLUICE_RETURN_IF_ERROR(redis::CheckPrefix(options.prefix));
  SLUICE_ASSIGN_OR_RETURN(std::shared_ptr<redis::Tls> tls, redis::Tls::Load(options));
  return std::make_unique<redis::RedisStore>(options, std::move(tls));
}

}  // namespace sluice
