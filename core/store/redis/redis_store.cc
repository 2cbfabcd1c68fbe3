#include "core/store/redis/redis_store.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/mutex.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/decision/decide.h"
#include "core/store/redis/dispatcher.h"
#include "core/store/redis/event_loop.h"
#include "core/store/redis/job.h"
#include "core/store/redis/nodes.h"
#include "core/store/redis/tls.h"
#include "core/store/redis/topology_monitor.h"

namespace sluice::redis {
namespace {

// More than Redis can decide in the default timeout.
constexpr size_t kMaxWaitingRequests = 65'536;
constexpr size_t kMaxPrefixBytes = 128;
// How long a failed call shows in the status, and how long opening waits for a first answer.
constexpr Micros kFailureShown = 5 * kSecond;
constexpr std::chrono::seconds kFirstAnswerWait(1);

class RedisStore final : public Store {
 public:
  RedisStore(RedisOptions options, std::optional<Tls> tls)
      : options_(std::move(options)),
        tls_(std::move(tls)),
        layout_(options_),
        loop_([this] { TakeJobs(); }),
        nodes_(loop_, options_, tls_ ? &*tls_ : nullptr),
        topology_(loop_, nodes_, layout_,
                  [this](const absl::Status& outcome, std::optional<Micros> time) {
                    NoteRefresh(outcome, time);
                  }),
        dispatcher_(loop_, nodes_, layout_, options_.caller_clock,
                    {.on_decided = [this](Job& job) { Finish(job); },
                     .on_failure = [this](const absl::Status& failure) { NoteFailure(failure); },
                     .on_change = [this](Micros time) { latest_change_ = time; }}),
        expiry_(loop_, [this] { ExpireJobs(); }),
        health_(Unavailable("no answer yet")),
        thread_([this] { loop_.Run(); }) {
    const ScopedLock lock(mutex_);
    refresh_done_.wait_for(mutex_, kFirstAnswerWait,
                           [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return refreshed_; });
  }

  ~RedisStore() override {
    stopping_ = true;
    loop_.Wake();
    thread_.join();
  }

  bool uses_caller_time() const override { return options_.caller_clock; }

  bool Decide(Batch& batch, const Done& done) override {
    for (size_t i = 0; i < batch.size(); ++i) {
      Decision& decision = batch.decision(i);
      if (decision.checks.empty() && decision.error.ok()) {
        sluice::Decide(batch.request(i), nullptr, 0, decision);
      }
    }
    if (batch.checks().empty()) return true;

    auto job = std::make_shared<Job>(batch, done, clock_.Now() + options_.timeout);
    if (waiting_requests_.fetch_add(job->request_count()) >= kMaxWaitingRequests) {
      waiting_requests_ -= job->request_count();
      ++errors_;
      job->Abandon(Unavailable("too many requests are waiting for it"));
      return true;
    }
    if (Post(std::move(job))) loop_.Wake();
    return false;
  }

  void ApplyReload(SettingsHistory& history) override {
    history.Begin(options_.caller_clock ? latest_change_.load() : clock_.Now() + clock_lag_);
  }

  StoreStatus status() const override {
    const ScopedLock lock(mutex_);
    const bool show_failure = health_.ok() && clock_.Now() < failed_at_ + kFailureShown;
    return {.kind = "redis",
            .ready = health_.ok(),
            .problem = std::string((show_failure ? failure_ : health_).message()),
            .errors = errors_};
  }

 private:
  absl::Status Unavailable(absl::string_view cause) const {
    return options_.address.Failure(cause);
  }

  // Returns whether the inbox was empty. If it was not, the loop has been woken already.
  bool Post(std::shared_ptr<Job> job) {
    const ScopedLock lock(mutex_);
    inbox_.push_back(std::move(job));
    return inbox_.size() == 1;
  }

  // The rest runs on the store's thread.

  void TakeJobs() {
    std::vector<std::shared_ptr<Job>> arrivals;
    absl::Status health;
    {
      const ScopedLock lock(mutex_);
      arrivals.swap(inbox_);
      health = health_;
    }
    for (const std::shared_ptr<Job>& job : arrivals) {
      jobs_[{job->deadline(), job.get()}] = job;
      if (topology_.keyspace()) {
        dispatcher_.Enqueue(job, job->Begin(*topology_.keyspace()));
      } else {
        ++errors_;
        job->Abandon(health);
        Finish(*job);
      }
    }
    dispatcher_.Flush();
    ExpireJobs();
  }

  // The caller keeps the job alive.
  void Finish(Job& job) {
    jobs_.erase({job.deadline(), &job});
    waiting_requests_ -= job.request_count();
    job.Finish();
    if (stopping_) loop_.Wake();
  }

  // Every job has the same time, so a newer one never needs the timer sooner.
  void ExpireJobs() {
    while (!jobs_.empty()) {
      const std::shared_ptr<Job> job = jobs_.begin()->second;
      const Micros time_left = job->deadline() - clock_.Now();
      if (time_left > 0) return expiry_.StartIfIdle(time_left);
      const absl::Status failure =
          Unavailable(absl::StrCat("no answer in ", FormatDuration(options_.timeout)));
      NoteFailure(failure);
      job->Abandon(failure);
      Finish(*job);
    }
    if (stopping_ && waiting_requests_ == 0) loop_.Stop();
  }

  void NoteFailure(const absl::Status& failure) {
    ++errors_;
    topology_.RefreshSoon();
    const ScopedLock lock(mutex_);
    if (failure != failure_ || clock_.Now() >= failed_at_ + kFailureShown) {
      Log(LogLevel::kWarning, absl::StrCat("calls are failing: ", failure.message()));
    }
    failure_ = failure;
    failed_at_ = clock_.Now();
  }

  void NoteRefresh(const absl::Status& outcome, std::optional<Micros> redis_time) {
    if (redis_time) clock_lag_ = *redis_time - clock_.Now();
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
  const std::optional<Tls> tls_;
  const KeyLayout layout_;
  const SteadyClock clock_;

  // For the store's thread alone.
  EventLoop loop_;
  Nodes nodes_;
  TopologyMonitor topology_;
  Dispatcher dispatcher_;
  std::map<std::pair<Micros, const Job*>, std::shared_ptr<Job>> jobs_;  // Unfinished, by deadline.
  Timer expiry_;

  std::atomic<bool> stopping_ = false;
  std::atomic<size_t> waiting_requests_ = 0;
  std::atomic<int64_t> errors_ = 0;
  std::atomic<Micros> clock_lag_ = 0;      // Behind Redis's.
  std::atomic<Micros> latest_change_ = 0;  // Under the caller's clock.

  mutable Mutex mutex_;
  std::condition_variable_any refresh_done_;
  std::vector<std::shared_ptr<Job>> inbox_ ABSL_GUARDED_BY(mutex_);
  bool refreshed_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status health_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  Micros failed_at_ ABSL_GUARDED_BY(mutex_) = 0;

  std::thread thread_;
};

// A brace would move a key to another slot.
absl::Status CheckPrefix(absl::string_view prefix) {
  const auto is_plain = [](char c) { return absl::ascii_isgraph(c) && c != '{' && c != '}'; };
  if (prefix.size() <= kMaxPrefixBytes && std::all_of(prefix.begin(), prefix.end(), is_plain)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("the key prefix ", Quoted(prefix),
                                                 " must be at most ", kMaxPrefixBytes,
                                                 " ASCII characters, with no spaces or braces"));
}

}  // namespace
}  // namespace sluice::redis

namespace sluice {

absl::StatusOr<std::unique_ptr<Store>> OpenRedisStore(const RedisOptions& options) {
  SLUICE_RETURN_IF_ERROR(redis::CheckPrefix(options.prefix));
  std::optional<redis::Tls> tls;
  if (options.tls) {
    SLUICE_ASSIGN_OR_RETURN(tls, redis::Tls::Load(options));
  } else if (!options.tls_ca.empty() || !options.tls_cert.empty()) {
    return absl::InvalidArgumentError("certificates are given, but the URL is not rediss://");
  }
  return std::make_unique<redis::RedisStore>(options, std::move(tls));
}

}  // namespace sluice
