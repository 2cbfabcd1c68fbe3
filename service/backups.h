#ifndef SLUICE_SERVICE_BACKUPS_H_
#define SLUICE_SERVICE_BACKUPS_H_

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "core/base/mutex.h"
#include "core/store/store.h"
#include "service/api/call.h"
#include "sluice/v1/rate_limiter.pb.h"

namespace sluice {

// The backups that callers are fetching. They are read on a thread of their own, so that no
// decision waits for the disk behind them. Thread-safe.
class Backups {
 public:
  explicit Backups(Store& store) : store_(store) {}
  // Every request must have had its reply.
  ~Backups();

  // The two messages must last until the reply.
  void Serve(const v1::BackupRequest& request, v1::BackupResponse& response, Reply reply);

 private:
  struct Task {
    const v1::BackupRequest* request = nullptr;
    v1::BackupResponse* response = nullptr;
    Reply reply;
  };
  struct Fetched {
    std::unique_ptr<Backup> backup;
    Instant read_at;
  };

  void Work();
  absl::Status Answer(const v1::BackupRequest& request, v1::BackupResponse& response);

  Store& store_;
  std::map<std::string, Fetched> fetched_;  // By id, and for the thread alone.

  Mutex mutex_;
  std::condition_variable_any news_;
  std::deque<Task> tasks_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;  // From the first request on.
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_BACKUPS_H_
