#ifndef SLUICE_CORE_STORE_REDIS_JOB_H_
#define SLUICE_CORE_STORE_REDIS_JOB_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "core/decision/batch.h"
#include "core/store/redis/placement.h"
#include "core/store/redis/script_call.h"

namespace sluice::redis {

// One batch on its way through Redis. Not thread-safe.
//
// A step is the checks of one request that are in one group, which the script takes as a whole. A
// request is usually one step. One that spans groups takes up to three rounds: a look at every
// part, which settles most refusals without writing; then a decision on every part, in order with
// the batch's other requests; and, if it lost a race in between, the undoing of the parts that
// passed. Until then they are charged, so others may be refused in vain but never let through.
class Job {
 public:
  struct Step {
    uint32_t request;
    uint32_t group;
  };

  Job(Batch& batch, Done done, Micros deadline);

  Micros deadline() const { return deadline_; }
  size_t request_count() const { return request_count_; }
  // Once it is, the batch may be gone, and nothing but these three may be called.
  bool finished() const { return finished_; }

  // Each returns the steps of the next round, or none if every request has its decision.
  std::vector<Step> Begin(const Keyspace& keyspace);
  std::vector<Step> NextRound();
  bool awaits_steps() const { return awaited_ > 0; }

  void Write(const Step& step, ScriptCall& call) const;
  // Returns the step's time if it changed anything, and otherwise 0.
  Micros Read(const Step& step, ScriptResult& result);
  // Ends the wait for a step. Read does this for one that worked.
  void Settle(const Step& step, const absl::Status& outcome);

  // Ends the rounds early. Requests whose steps have all come back still get their decisions.
  void Abandon(const absl::Status& failure);
  // Hands the batch back.
  void Finish();

 private:
  struct Part {
    Place place;
    Reading reading;
    double refund = 0;  // For the next step to give back.
  };
  struct Progress {
    StepAction action = StepAction::kDecide;  // Of its steps under way, or its next.
    bool open = false;                        // It has steps under way or to come.
    size_t awaited = 0;
    absl::Status failure;
  };

  absl::Span<Part> PartsOf(uint32_t index);
  size_t FirstPartOf(uint32_t index) const;
  void AddSteps(uint32_t index, std::vector<Step>& steps);
  void Conclude(uint32_t index);
  void ConcludeLook(uint32_t index);
  void ConcludeDecision(uint32_t index);
  void DecideFromReadings(uint32_t index);

  Batch& batch_;
  Done done_;
  const Micros deadline_;
  const size_t request_count_;
  bool finished_ = false;

  std::vector<Part> parts_;         // For each check of the batch.
  std::vector<Progress> progress_;  // For each request.
  size_t awaited_ = 0;
  std::vector<State> states_;  // Room for DecideFromReadings.
  std::vector<State*> state_pointers_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_JOB_H_
