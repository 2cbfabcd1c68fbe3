// One call of the script, for many steps whose keys are in one group.
//
// Its keys are the counters of one mark, then the logs, and then under the caller's clock the
// group's clock and due keys. Its one argument and its result are strings of little-endian doubles:
//
//   argument  caller's clock?, earliest time, counters of one mark, logs, sets of terms,
//             each set of terms: see ScriptCall::Terms
//             each step: StepAction, detail?, time, checks, and each check's counter and terms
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
#include "core/store/redis/catalog.h"
#include "core/store/redis/key_layout.h"

namespace sluice::redis {

const std::string& ScriptText();

// What the script does with the checks of a step. Refunds are given back in any case.
enum class StepAction : uint8_t {
  kDecide,
  kDecidePart,  // As kDecide, but that an alternative with room may be in another step.
  kLook,        // Records nothing.
  kRefuse,      // Records what a refused request does.
  kReset,
  kUndo,  // Takes back what was spent at the step's time.
};

// A counter as a step found it once its refund was given, and what the step then did.
struct Reading {
  Micros time = 0;
  int64_t spent = 0;
  // Of a log, only those that the decision depends on.
  absl::InlinedVector<Mark, 3> marks;
};

// Builds a call. It may be cleared and used again.
class ScriptCall {
 public:
  void Clear();
  void AddStep(StepAction action, bool detail, Micros time);
  // Adds a check to the newest step, with `refund` in place of its own.
  void AddCheck(const Check& check, const Place& place, double refund);

  size_t check_count() const { return check_count_; }

  // `earliest` is set under the caller's clock, and no step is decided before it. The script is
  // named by its hash unless `with_script`.
  std::string ToCommand(const KeyLayout& layout, size_t group, std::optional<Micros> earliest,
                        bool with_script) const;

 private:
  // The algorithm, its capacity, scale and window, Place::since, the role, whether a refusal
  // counts, the cost, the part of it that is incurred, and the refund. Most checks share theirs.
  using Terms = std::array<double, 10>;

  // Numbered from 1 up, but for logs, which are numbered from -1 down.
  absl::flat_hash_map<CounterId, int> counter_numbers_;
  std::vector<CounterId> plain_counters_;
  std::vector<CounterId> logs_;
  absl::flat_hash_map<Terms, int> terms_numbers_;
  std::vector<double> terms_;
  std::vector<double> steps_;
  size_t newest_count_at_ = 0;
  size_t check_count_ = 0;
};

// Reads a call's result, in the order of its steps and checks.
class ScriptResult {
 public:
  explicit ScriptResult(absl::string_view bytes) : bytes_(bytes) {}

  void NextStep();
  Reading NextCheck(AlgorithmKind algorithm);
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
