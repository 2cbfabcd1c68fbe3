#ifndef SLUICE_CORE_STORE_REDIS_DISPATCHER_H_
#define SLUICE_CORE_STORE_REDIS_DISPATCHER_H_

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "core/store/redis/client/client.h"
#include "core/store/redis/job.h"
#include "core/store/redis/key_layout.h"
#include "core/store/redis/script_call.h"
#include "core/store/redis/undoer.h"

namespace sluice::redis {

// Gathers the steps of all jobs into script calls, with no timer: a group's steps go at once unless
// it has two calls under way, and then they go together when one returns. A step is sent again only
// if Redis has said that it did not run, and not at all once its caller has gone. Not thread-safe.
class Dispatcher {
 public:
  struct Events {
    // The job has decided its batch, and is not used again.
    std::function<void(Job&)> on_decided;
    std::function<void(const absl::Status&)> on_failure;
    // Something was recorded at this time of the caller's.
    std::function<void(Micros)> on_change;
  };

  // The references must outlive it.
  Dispatcher(const EventLoop& loop, Client& client, const KeyLayout& layout,
             RecentRefusals& refusals, bool caller_clock, Events events);

  // Sees a job that has begun through its rounds.
  void Start(Job& job) { Advance(job); }
  // Sends what can be sent.
  void Flush();

  size_t unconfirmed_undos() const { return undoer_.unconfirmed(); }

 private:
  struct Queued {
    Job* job;
    Job::Step step;
    std::optional<Micros> blocked_since;
  };
  struct GroupQueue {
    std::deque<Queued> waiting;
    int calls_under_way = 0;
    bool is_due = false;
  };
  struct Call {
    size_t group;
    bool counts_as_under_way = false;
    // If it is not OK, Redis would not write. The steps then only look, and fail unless that is
    // enough.
    absl::Status write_failure;
    std::vector<Queued> steps;
    std::shared_ptr<Receipt> receipt;
  };

  void Advance(Job& job);
  void Settle(const Queued& queued, const absl::Status& outcome);
  void MarkDue(size_t group);
  void FlushSoon();
  void Send(Call call, std::deque<Queued>& steps, size_t max_checks);
  void SendAlone(const Queued& step);
  void Deliver(const Call& call, ScriptResult result);
  void HandleFailure(const Call& call, const Response& response);
  void RetryBlocked();

  const EventLoop& loop_;
  Client& client_;
  const KeyLayout& layout_;
  const Events events_;
  Undoer undoer_;
  // Under the caller's clock, the latest time at which this server recorded anything.
  std::optional<Micros> latest_;

  std::array<GroupQueue, kGroups> queues_;
  std::deque<size_t> due_groups_;
  bool is_flush_posted_ = false;
  ScriptCall script_call_;
  // Steps whose keys are split between two nodes while their slot moves.
  std::deque<Queued> blocked_;
  Timer retry_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_DISPATCHER_H_
