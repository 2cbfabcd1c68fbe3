#ifndef SLUICE_CORE_FILE_H_
#define SLUICE_CORE_FILE_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sluice {

// The whole of a file of at most `max_bytes`. An error names the file and the cause.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// An error that says "cannot <action> <path>: <cause>" for the error number `error`.
absl::Status FileError(absl::string_view action, absl::string_view path, int error);

}  // namespace sluice

#endif  // SLUICE_CORE_FILE_H_
