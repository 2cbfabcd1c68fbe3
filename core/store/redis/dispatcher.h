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
#include "core/store/redis/event_loop.h"
#include "core/store/redis/job.h"
#include "core/store/redis/key_layout.h"
#include "core/store/redis/nodes.h"
#include "core/store/redis/script_call.h"

namespace sluice::redis {

// Gathers the steps of all jobs into script calls, with no timer: a group's steps go at once unless
// it has two calls under way, and then they go together when one returns. A step is sent again only
// if Redis has said that it did not run. Not thread-safe.
class Dispatcher {
 public:
  struct Events {
    // The job has decided its batch, and is yet to be finished.
    std::function<void(Job&)> on_decided;
    std::function<void(const absl::Status&)> on_failure;
    // Something was recorded at this time.
    std::function<void(Micros)> on_change;
  };

  // The references must outlive it.
  Dispatcher(const EventLoop& loop, Nodes& nodes, const KeyLayout& layout, bool caller_clock,
             Events events);

  // Queues the steps of a job's round, and sees it through its later ones.
  void Enqueue(const std::shared_ptr<Job>& job, const std::vector<Job::Step>& steps);
  // Sends what can be sent.
  void Flush();

 private:
  struct Queued {
    std::shared_ptr<Job> job;
    Job::Step step;
    size_t check_count = 0;  // Set when it is written.
  };
  struct GroupQueue {
    std::deque<Queued> waiting;
    int calls_under_way = 0;
    bool is_due = false;
  };
  struct Call {
    size_t group;
    std::vector<Queued> steps;
    bool counts_as_under_way = false;
    bool with_script = false;
  };

  void MarkDue(size_t group);
  void Send(Call call, std::deque<Queued>& steps, size_t max_checks);
  void SendAlone(Queued step);
  void Answer(Call& call, const absl::StatusOr<Reply>& reply);
  void Deliver(const Call& call, ScriptResult result);
  void Fail(const Call& call, const absl::Status& failure);
  void Advance(const std::shared_ptr<Job>& job);
  void RetryBlocked();

  Nodes& nodes_;
  const KeyLayout& layout_;
  const Events events_;
  // Under the caller's clock, the latest time at which this server recorded anything.
  std::optional<Micros> latest_;

  std::array<GroupQueue, kGroups> queues_;
  std::vector<size_t> due_groups_;
  ScriptCall script_call_;
  // Steps whose keys are split between two nodes while their slot moves.
  std::deque<Queued> blocked_;
  Timer retry_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_DISPATCHER_H_
