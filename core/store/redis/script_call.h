// One call of the script, for many steps whose keys are in one group.
//
// Its keys are the counters of one mark, then the logs, then the keys of 0.1.0's that some of those
// also have, and then under the caller's clock the group's clock and due keys. Its one argument and
// its result are strings of little-endian doubles:
//
//   argument  CallFields, each TermsFields, and the counter of each key of 0.1.0's
//             each step: StepFields, and each check's counter and terms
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
#include "core/store/redis/key_layout.h"
#include "core/store/redis/placement.h"
#include "core/store/redis/script.h"

namespace sluice::redis {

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
  void AddCheck(const Request& request, const Check& check, const Place& place, double refund);

  size_t check_count() const { return check_count_; }

  // `earliest` is set under the caller's clock, and no step is decided before it. The script is
  // named by its hash unless `with_script`.
  std::string ToCommand(const KeyLayout& layout, size_t group, std::optional<Micros> earliest,
                        bool with_script) const;

 private:
  using Terms = std::array<double, sizeof(TermsFields) / sizeof(double)>;

  // Numbered from 1 up, but for logs, which are numbered from -1 down.
  absl::flat_hash_map<CounterId, int> counter_numbers_;
  std::vector<CounterId> plain_counters_;
  std::vector<CounterId> logs_;
  absl::flat_hash_map<CounterId, int> old_keys_;  // And the number of the counter of each.
  absl::flat_hash_map<Terms, int> terms_numbers_;
  std::vector<double> terms_;
  std::vector<double> steps_;
  size_t newest_step_at_ = 0;
  size_t check_count_ = 0;
};

// Reads a call's result, in the order of its steps and checks.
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
