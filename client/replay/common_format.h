#ifndef SLUICE_CLIENT_REPLAY_COMMON_FORMAT_H_
#define SLUICE_CLIENT_REPLAY_COMMON_FORMAT_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/replay/entry.h"
#include "client/replay/log_time.h"

namespace sluice::replay {

// Reads a line that starts `CLIENT IDENT USER [TIME] "REQUEST"`, as the common and combined formats
// of nginx and Apache do, perhaps after Apache's `HOST:PORT`.
absl::StatusOr<Entry> ParseCommonFormat(absl::string_view line, TimeParser& times);

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_COMMON_FORMAT_H_
