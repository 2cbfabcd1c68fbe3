#ifndef SLUICE_SERVICE_TROUBLE_LOG_H_
#define SLUICE_SERVICE_TROUBLE_LOG_H_

#include <array>
#include <chrono>
#include <cstdint>

#include "core/store/store.h"
#include "service/metrics.h"

namespace sluice {

// Logs the troubles that the threads which meet them only count, each kind at most twice a minute.
// Not thread-safe.
class TroubleLog {
 public:
  void Look(const StoreStatus& status, const Metrics& metrics);

 private:
  class Throttle {
   public:
    // How far `count` has risen since the last line, or 0 if no line is due.
    int64_t TakeRise(int64_t count);

   private:
    int64_t logged_ = 0;
    std::chrono::steady_clock::time_point next_line_;
  };

  bool stalled_ = false;
  Throttle forgotten_;
  std::array<Throttle, Metrics::kRejectionCauses.size()> rejections_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_TROUBLE_LOG_H_
