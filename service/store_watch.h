#ifndef SLUICE_SERVICE_STORE_WATCH_H_
#define SLUICE_SERVICE_STORE_WATCH_H_

#include <chrono>
#include <cstdint>

#include "core/store/store.h"

namespace sluice {

// Logs what a store only shows in its status, since it happens where nothing may wait for the log:
// that counters are being forgotten, and that the disk is stuck. Not thread-safe.
class StoreWatch {
 public:
  void Look(const StoreStatus& status);

 private:
  bool stalled_ = false;
  int64_t logged_forgotten_ = 0;
  std::chrono::steady_clock::time_point next_memory_line_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_STORE_WATCH_H_
