#ifndef SLUICE_CORE_STORE_REDIS_JOB_H_
#define SLUICE_CORE_STORE_REDIS_JOB_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/decision/batch.h"
#include "core/store/redis/placement.h"
#include "core/store/redis/recent_refusals.h"
#include "core/store/redis/script_call.h"
#include "core/store/redis/transaction.h"
#include "core/store/redis/undoer.h"

namespace sluice::redis {

// One batch on its way through Redis, in rounds. Not thread-safe.
//
// A step is the checks of one request that are in one group, which the script takes as a whole.
// Most requests are one step, and most batches one round. A request that is split between groups
// cannot be decided by any one of them, so its batch takes two:
//
//  1. It looks at the counters, and decides the batch here, in order, as Redis is expected to.
//  2. It sends every request in order: to be charged if it is expected to pass, and otherwise to be
//     refused. Each group checks its own part again.
//
// If a part then refuses or fails, the others are undone. Until then they are charged, so other
// requests may be refused in vain, but are never let through.
class Job {
 public:
  struct Step {
    uint32_t request;
    uint32_t group;
  };
  // The receipt of a call that is being written, which is made when a step needs it.
  struct CallReceipt {
    Undoer& undoer;
    std::shared_ptr<Receipt> receipt;
    uint32_t entries = 0;
  };

  struct Context {
    const Keyspace& keyspace;
    RecentRefusals& refusals;
    const EventLoop& loop;
    Micros started_at;  // When the server's first policies came into force.
    // If it is not OK, the keyspace may lack some of the policies, and their requests get this.
    absl::Status placement_failure;
  };

  Job(Batch& batch, Done done) : batch_(batch), done_(std::move(done)) {}

  const Batch& batch() const { return batch_; }

  // One of these two comes first. The second gives every request that has checks the error.
  void Begin(const Context& context);
  void Abandon(const absl::Status& failure);

  // Once a round's steps are all settled, there may be charges to undo, and then another round.
  // That has no steps if every request has its decision.
  bool awaits_steps() const { return awaited_ > 0; }
  std::vector<Undo> TakeUndos() { return std::exchange(undos_, {}); }
  std::vector<Step> NextRound();

  // Why the step need not be sent after all, or OK.
  absl::Status CheckStillWanted(const Step& step) const;
  // With no `receipt`, the step only looks.
  void Write(const Step& step, ScriptCall& call, CallReceipt* receipt);
  // Returns the step's time if it changed anything, and otherwise 0.
  Micros Read(const Step& step, ScriptResult& result, bool only_looked);
  // Says that Redis has not run what was written.
  void Unwrite(const Step& step);
  // Ends the wait for a step. A failure to write does not fail one that only looks and was read.
  void Settle(const Step& step, const absl::Status& outcome);

  // Hands the batch back.
  void Finish() { std::exchange(done_, nullptr)(); }

 private:
  struct Progress {
    StepAction action = StepAction::kDecide;  // Of its step in the second round.
    bool is_open = false;                     // It is yet to get its decision.
    bool is_split = false;
    size_t awaited = 0;
    absl::Status failure;
  };

  absl::Span<Part> PartsOf(uint32_t index);
  Transaction TransactionOf(uint32_t index);
  StepAction ActionOf(uint32_t index) const;
  void AddSteps(uint32_t index, std::vector<Step>& steps);
  std::vector<Step> BeginWave();
  void Predict();
  void Conclude(uint32_t index);

  Batch& batch_;
  Done done_;
  RecentRefusals* refusals_ = nullptr;
  const EventLoop* loop_ = nullptr;

  std::vector<Part> parts_;         // For each check of the batch.
  std::vector<Progress> progress_;  // For each request.
  // The requests that are being taken through the two rounds together. Under the caller's clock,
  // that is as many as can be expected from one look.
  uint32_t wave_begin_ = 0;
  uint32_t wave_end_ = 0;
  std::vector<uint32_t> to_predict_;  // While the first round is under way.
  size_t awaited_ = 0;
  std::vector<Undo> undos_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_JOB_H_
