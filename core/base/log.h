// The process's log, on standard error. Thread-safe.

#ifndef SLUICE_CORE_BASE_LOG_H_
#define SLUICE_CORE_BASE_LOG_H_

#include "absl/strings/string_view.h"

namespace sluice {

enum class LogLevel { kDebug, kInfo, kWarning, kError };
enum class LogFormat { kText, kJson };

void ConfigureLog(LogLevel least, LogFormat format);

// Writes `message` as one line, whatever bytes it holds. One place in the code writes at most 20
// lines a minute; its next line says how many were left out.
void Log(LogLevel level, absl::string_view message, const char* file = __builtin_FILE(),
         int line = __builtin_LINE());

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_LOG_H_
