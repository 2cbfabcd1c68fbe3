#include "service/store_watch.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace sluice {

void StoreWatch::Look(const StoreStatus& status) {
  if (std::exchange(stalled_, status.stalled) != status.stalled) {
    Log(stalled_ ? LogLevel::kError : LogLevel::kInfo,
        stalled_ ? "the server is not ready: " + status.problem : "the disk is answering again");
  }
  const auto now = std::chrono::steady_clock::now();
  if (status.forgotten == logged_forgotten_ || now < next_memory_line_) return;
  logged_forgotten_ = status.forgotten;
  next_memory_line_ = now + std::chrono::seconds(30);
  Log(LogLevel::kWarning,
      absl::StrCat("memory is short at its cap of ", FormatBytes(status.max_memory_bytes), ": ",
                   FormatCount(status.forgotten),
                   " counters have been forgotten so far, which had used at most ",
                   FormatShare(status.largest_forgotten_share),
                   " of their limit. Raise --max-memory"));
}

}  // namespace sluice
