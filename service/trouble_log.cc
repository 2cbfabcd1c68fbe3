#include "service/trouble_log.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace sluice {

int64_t TroubleLog::Throttle::TakeRise(int64_t count) {
  const auto now = std::chrono::steady_clock::now();
  if (count == logged_ || now < next_line_) return 0;
  next_line_ = now + std::chrono::seconds(30);
  return count - std::exchange(logged_, count);
}

void TroubleLog::Look(const StoreStatus& status, const Metrics& metrics) {
  if (std::exchange(stalled_, status.stalled) != status.stalled) {
    Log(stalled_ ? LogLevel::kError : LogLevel::kInfo,
        stalled_ ? "the server is not ready: " + status.problem : "the disk is answering again");
  }
  for (size_t i = 0; i < rejections_.size(); ++i) {
    if (const int64_t calls = rejections_[i].TakeRise(metrics.rejections[i])) {
      Log(LogLevel::kWarning, absl::StrCat("calls ", Metrics::kRejectionCauses[i].words, " (",
                                           FormatCount(calls), " since the last such line)"));
    }
  }
  if (forgotten_.TakeRise(status.forgotten) == 0) return;
  Log(LogLevel::kWarning,
      absl::StrCat("memory is short at its cap of ", FormatBytes(status.max_memory_bytes), ": ",
                   FormatCount(status.forgotten),
                   " counters have been forgotten so far, which had used at most ",
                   FormatShare(status.largest_forgotten_share),
                   " of their limit. Raise --max-memory"));
}

}  // namespace sluice
