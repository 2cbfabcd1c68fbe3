#ifndef SLUICE_CORE_STORE_DISK_JOURNAL_H_
#define SLUICE_CORE_STORE_DISK_JOURNAL_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/mutex.h"
#include "core/store/disk/frame_file.h"
#include "core/store/disk/records.h"

namespace sluice {

// The log that is being written. Thread-safe.
//
// Records are appended to a buffer in memory, in the order of the changes. Before a thread answers
// it flushes, and whichever thread comes first writes all that is there with one call. So no lock
// over a counter is held while the disk is waited for.
//
// After a failure it drops records until it is started again, since a log with a gap is worth no
// more than the part before the gap.
class Journal {
 public:
  // A write that takes `stall_time` is taken to be stuck. It is stopped until Start.
  explicit Journal(std::chrono::microseconds stall_time) : stall_time_(stall_time) {}

  void Append(absl::FunctionRef<void(RecordWriter&)> add) ABSL_LOCKS_EXCLUDED(appending_);

  // Returns once all that was appended is written or dropped, or another thread's write is stuck.
  // It is then written when that one returns.
  void Flush() ABSL_LOCKS_EXCLUDED(appending_, writing_);
  bool is_stalled() const;

  // Makes all that was appended durable, or says why it is not.
  absl::Status Sync() ABSL_LOCKS_EXCLUDED(syncing_);

  // Ends the log and goes on in `next`, unless it has stopped.
  void Rotate(std::shared_ptr<FrameFile> next) ABSL_LOCKS_EXCLUDED(appending_, writing_);
  // Starts afresh in `file`.
  void Start(std::shared_ptr<FrameFile> file) ABSL_LOCKS_EXCLUDED(appending_, writing_);
  void Stop(const absl::Status& cause) ABSL_LOCKS_EXCLUDED(appending_);
  // Why it is stopped, or OK.
  absl::Status failure() const ABSL_LOCKS_EXCLUDED(appending_);

  // All that it has ever written. It stops rather than write more than `bytes` from now on.
  int64_t bytes_written() const { return bytes_written_; }
  void SetRoom(int64_t bytes) { max_bytes_written_ = bytes_written_ + bytes; }

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;

  // With `next`, what it writes ends the log.
  void WriteBuffer(std::shared_ptr<FrameFile> next = nullptr)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(writing_);

  const std::chrono::microseconds stall_time_;
  // How many appends there have been, and how many of them are written or dropped.
  std::atomic<uint64_t> appended_ = 0;
  std::atomic<uint64_t> flushed_ = 0;
  std::atomic<SteadyTime> write_began_ = SteadyTime::max();
  std::atomic<int64_t> bytes_written_ = 0;
  std::atomic<int64_t> max_bytes_written_ = std::numeric_limits<int64_t>::max();

  Mutex syncing_;
  BriefLock writing_ ABSL_ACQUIRED_AFTER(syncing_);
  Frame outgoing_ ABSL_GUARDED_BY(writing_);
  std::shared_ptr<FrameFile> file_ ABSL_GUARDED_BY(writing_);
  std::shared_ptr<FrameFile> ended_file_ ABSL_GUARDED_BY(writing_);  // Until it is synced.

  mutable BriefLock appending_ ABSL_ACQUIRED_AFTER(writing_);
  RecordWriter buffer_ ABSL_GUARDED_BY(appending_);
  absl::Status failure_ ABSL_GUARDED_BY(appending_) =
      absl::UnavailableError("the log has not begun");
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_JOURNAL_H_
