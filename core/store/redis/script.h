// The Lua script, and the numbers that it and the server must agree on.

#ifndef SLUICE_CORE_STORE_REDIS_SCRIPT_H_
#define SLUICE_CORE_STORE_REDIS_SCRIPT_H_

#include <cstdint>
#include <string>

namespace sluice::redis {

// What the script does with the checks of a step. Refunds are given back in any case.
enum class StepAction : uint8_t {
  kDecide,
  kDecidePart,  // As kDecide, but that an alternative with room may be in another step.
  kLook,        // Records nothing.
  kRefuse,      // Records what a refused request does.
  kReset,
  kUndo,  // Takes back what was spent at the step's time.
};

// Each list is the fields of one run of doubles in the script's argument. The C++ struct and the
// Lua function that reads it are both made from it.
#define SLUICE_CALL_FIELDS(FIELD)                                                  \
  FIELD(caller_clock)                                                              \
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
#undef SLUICE_DECLARE_DOUBLE

const std::string& ScriptText();
// The name that EVALSHA knows it by.
const std::string& ScriptHash();

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_SCRIPT_H_
