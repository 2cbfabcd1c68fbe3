#ifndef SLUICE_CLIENT_LIBRARY_DISPATCHER_H_
#define SLUICE_CLIENT_LIBRARY_DISPATCHER_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/library/allow_stream.h"
#include "client/library/call_queue.h"
#include "client/library/connection.h"
#include "core/base/mutex.h"
#include "sluice/client.h"

namespace sluice::client {

// Brings the Allow calls of all threads to one stream, and picks the thread that drives it. That
// is a blocking caller for as long as its call is the only one, since handing a call to another
// thread and back can take as long as the call. Otherwise it is the dispatcher's own. Thread-safe.
class Dispatcher {
 public:
  explicit Dispatcher(Connection& connection);
  ~Dispatcher() { Stop(); }

  // Turns new calls away, and waits for the others to end.
  void Stop();

  absl::StatusOr<Client::Decision> Allow(Client::Request&& request);
  void AllowAsync(Client::Request&& request, Client::Callback&& done);

 private:
  // Puts a call in the inbox, or else ends it. Returns true if `may_drive` and the caller has
  // become the driver.
  bool Submit(Client::Request&& request, Client::Callback&& done, bool may_drive);
  void TurnAway(Client::Callback&& done, const absl::Status& error, bool is_async)
      ABSL_UNLOCK_FUNCTION(mutex_);
  void DriveWhileAlone();
  void Run();
  void Drive() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Moves the inbox to the queue, and releases the lock.
  void TakeInbox() ABSL_UNLOCK_FUNCTION(mutex_);
  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return pending_ > 0 || !turned_away_.empty() || (!stopping_ && !stream_.quiet());
  }
  bool OnOwnThread() const { return std::this_thread::get_id() == thread_.get_id(); }

  Connection& connection_;
  std::atomic<size_t> pending_ = 0;  // Calls that have not ended. It rises only under the lock.

  // The driver's.
  CallQueue calls_;
  AllowStream stream_;
  std::vector<Call> taken_;

  Mutex mutex_;
  std::condition_variable_any wanted_;
  std::vector<Call> inbox_ ABSL_GUARDED_BY(mutex_);
  // Calls that a callback made and that have failed at once. The dispatcher's own thread ends them.
  std::vector<std::pair<Client::Callback, absl::Status>> turned_away_ ABSL_GUARDED_BY(mutex_);
  bool driven_ ABSL_GUARDED_BY(mutex_) = false;
  bool recently_driven_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread thread_;
};

}  // namespace sluice::client

#endif  // SLUICE_CLIENT_LIBRARY_DISPATCHER_H_
