// The Lua scripts, and the numbers that they and the server must agree on.

#ifndef SLUICE_CORE_STORE_REDIS_SCRIPTS_H_
#define SLUICE_CORE_STORE_REDIS_SCRIPTS_H_

#include <cstdint>

#include "core/store/redis/client/command.h"
#include "core/units.h"

namespace sluice::redis {

// What the script does with the checks of a step, once it has given back their refunds.
enum class StepAction : uint8_t {
  kDecide,
  // As kDecide, for a request with steps in other slots too. An alternative with room may be in one
  // of those, and the step has entries in the call's receipt.
  kDecidePart,
  kLook,    // Records nothing.
  kRefuse,  // Records what a refused request does.
  kReset,
};

// How long a charge can be undone.
inline constexpr Micros kReceiptLife = kDay;

// Each list is the fields of one run of doubles in the script's argument. The C++ struct and the
// Lua that reads it are both made from it.
#define SLUICE_CALL_FIELDS(FIELD)                                                  \
  FIELD(earliest)    /* Under the caller's clock, no step is decided before it. */ \
  FIELD(plain_count) /* Counters of one mark. */                                   \
  FIELD(log_count)                                                                 \
  FIELD(old_count) /* Counters that also have a key of 0.1.0's. */                 \
  FIELD(terms_count)

// What a check asks, apart from its counter. Most checks share theirs.
#define SLUICE_TERMS_FIELDS(FIELD) \
  FIELD(kind)                      \
  FIELD(capacity)                  \
  FIELD(ceiling)                   \
  FIELD(scale)                     \
  FIELD(window)                    \
  FIELD(since)                     \
  FIELD(role)                      \
  FIELD(counts_refusal)            \
  FIELD(cost)                      \
  FIELD(incurred)                  \
  FIELD(refund)

#define SLUICE_STEP_FIELDS(FIELD) FIELD(action) FIELD(detail) FIELD(time) FIELD(check_count)
#define SLUICE_UNDO_FIELDS(FIELD) FIELD(counter) FIELD(terms) FIELD(entry) FIELD(whole)

#define SLUICE_DECLARE_DOUBLE(name) double name = 0;
struct CallFields {
  SLUICE_CALL_FIELDS(SLUICE_DECLARE_DOUBLE)
};
struct TermsFields {
  SLUICE_TERMS_FIELDS(SLUICE_DECLARE_DOUBLE)
};
struct StepFields {
  SLUICE_STEP_FIELDS(SLUICE_DECLARE_DOUBLE)
};
struct UndoFields {
  SLUICE_UNDO_FIELDS(SLUICE_DECLARE_DOUBLE)
};
#undef SLUICE_DECLARE_DOUBLE

// What a call needs of its script. Redis makes a script's functions anew for each call, so it is
// given only those.
struct ScriptNeeds {
  enum class Purpose : uint8_t { kDecide, kRead, kUndo, kRestore };

  Purpose purpose = Purpose::kDecide;
  uint8_t algorithms = 0;  // A bit for each AlgorithmKind.
  bool logs = false;
  bool old_keys = false;
  bool receipt = false;
  bool caller_clock = false;
};

// It lasts as long as the process. Thread-safe.
const Script& ScriptFor(const ScriptNeeds& needs);

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_SCRIPTS_H_
