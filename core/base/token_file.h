#ifndef SLUICE_CORE_BASE_TOKEN_FILE_H_
#define SLUICE_CORE_BASE_TOKEN_FILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sluice {

// The bearer tokens in a file, one a line, of which there must be one at least. Blank lines and
// lines that start with # are skipped. An error never quotes a token.
absl::StatusOr<std::vector<std::string>> ReadTokenFile(const std::string& path);

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_TOKEN_FILE_H_
