// One call of a script, for many checks whose keys are in one group.
//
// Its keys are the counters of one mark, then the logs, then the keys of 0.1.0's that some of those
// also have, then its receipt if it has one, and then under the caller's clock the group's clock
// and due keys. Its one argument and its result are strings of little-endian doubles:
//
//   argument  CallFields, each TermsFields, the counter of each key of 0.1.0's, and then
//               to decide:  each step's StepFields, and each of its checks' counter and terms
//               to undo:    UndoFields for each charge
//               to restore: each counter, its terms, a count of marks, and the marks
//   result    each step: the time at which it was decided, and for each check what was spent, a
//             count of marks, and each mark's time and amount

#ifndef SLUICE_CORE_STORE_REDIS_SCRIPT_CALL_H_
#define SLUICE_CORE_STORE_REDIS_SCRIPT_CALL_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "core/algorithms/state.h"
#include "core/decision/batch.h"
#include "core/store/redis/client/command.h"
#include "core/store/redis/key_layout.h"
#include "core/store/redis/placement.h"
#include "core/store/redis/scripts.h"

namespace sluice::redis {

// A counter as a step found it, and what the step then did.
struct Reading {
  // Makes its state at `now`. Nodes read their own clocks, so its marks are moved to that time.
  void Restore(Micros now, State& state) const;

  Micros time = 0;
  int64_t spent = 0;
  bool is_after_refund = false;
  // Of a log, only those that the decision depends on.
  absl::InlinedVector<Mark, 3> marks;
};

// All that the script is told of a check. It points into no batch.
struct Target {
  Target(const Algorithm& algorithm, const Place& its_place);
  Target(const Request& request, const Check& check, const Place& its_place);

  Place place;
  bool is_log;
  TermsFields terms;
};

// Builds a call. It may be cleared and used again.
class ScriptCall {
 public:
  void Clear(ScriptNeeds::Purpose purpose);

  // For kDecide and kRead. A check is added to the newest step.
  void AddStep(StepAction action, bool detail, Micros time);
  void AddCheck(const Target& target);
  // For kUndo, and for kRestore.
  void AddUndo(const Target& target, uint32_t entry, bool whole);
  void AddCounter(const Target& target, const State& state, bool has_real_amounts);

  size_t check_count() const { return check_count_; }

  // `earliest` is set under the caller's clock, and no step is decided before it.
  Command ToCommand(const KeyLayout& layout, size_t group, std::optional<Micros> earliest,
                    absl::string_view receipt_key = {}) const;

 private:
  using Terms = std::array<double, sizeof(TermsFields) / sizeof(double)>;

  // The numbers of the target's counter and of its terms.
  std::array<double, 2> Declare(const Target& target);

  ScriptNeeds needs_;
  // Numbered from 1 up, but for logs, which are numbered from -1 down.
  absl::flat_hash_map<CounterId, int> counter_numbers_;
  std::vector<CounterId> plain_counters_;
  std::vector<CounterId> logs_;
  absl::flat_hash_map<CounterId, int> old_keys_;  // And the number of the counter of each.
  absl::flat_hash_map<Terms, int> terms_numbers_;
  std::vector<double> terms_;
  std::vector<double> body_;
  size_t newest_step_at_ = 0;
  size_t check_count_ = 0;
};

// Reads the result of a call that decides, in the order of its steps and checks.
class ScriptResult {
 public:
  explicit ScriptResult(absl::string_view bytes) : bytes_(bytes) {}

  void NextStep();
  Reading NextCheck(bool has_real_amounts);
  // False once it has been read past its end.
  bool ok() const { return ok_; }

 private:
  double Next();

  absl::string_view bytes_;
  Micros time_ = 0;
  bool ok_ = true;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_SCRIPT_CALL_H_
