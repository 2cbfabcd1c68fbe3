#ifndef SLUICE_CORE_BASE_STATUS_MACROS_H_
#define SLUICE_CORE_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

// Returns from the function if the absl::Status `expression` is an error.
#define SLUICE_RETURN_IF_ERROR(expression)         \
  do {                                             \
    absl::Status sluice_status = (expression);     \
    if (!sluice_status.ok()) return sluice_status; \
  } while (false)

// Assigns the value of the absl::StatusOr `expression` to `target`, which may be a declaration,
// or returns its error.
#define SLUICE_ASSIGN_OR_RETURN(target, expression) \
  SLUICE_ASSIGN_THROUGH(SLUICE_NAME_FOR_LINE(__LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `result` and `target` are declarations.
#define SLUICE_ASSIGN_THROUGH(result, target, expression) \
  auto result = (expression);                             \
  if (!result.ok()) return result.status();               \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define SLUICE_NAME_FOR_LINE(line) SLUICE_PASTE_LINE(line)
#define SLUICE_PASTE_LINE(line) sluice_result_##line

#endif  // SLUICE_CORE_BASE_STATUS_MACROS_H_
