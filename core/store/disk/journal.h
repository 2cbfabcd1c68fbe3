#ifndef SLUICE_CORE_STORE_DISK_JOURNAL_H_
#define SLUICE_CORE_STORE_DISK_JOURNAL_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/base/brief_lock.h"
#include "core/store/disk/directory.h"
#include "core/store/disk/manifest.h"
#include "core/store/disk/segment.h"

namespace sluice {

// An append-only log of frames, in a run of segments. Appending is a copy into mapped memory, with
// no system call while a spare segment is ready.
//
// After a failure it drops frames until it is started again, since a log with a gap is worth no
// more than the part before the gap. Thread-safe.
class Journal {
 public:
  // The size of each segment that the manifest lists.
  using Sizes = std::deque<int64_t>;

  // It is stopped until Start. `on_spare_taken` is told, on an appending thread, to call Maintain.
  Journal(Directory& directory, const Manifest& manifest, Sizes sizes, size_t segment_bytes,
          std::function<void()> on_spare_taken);
  ~Journal() { RemoveReusable(0); }

  void Append(absl::string_view payload);
  // Why it is dropping frames, or OK.
  absl::Status failure() const;
  int64_t failures() const { return failures_; }
  // The size of the log, and of the files that wait to be reused.
  int64_t bytes_on_disk() const { return bytes_on_disk_; }
  int64_t reusable_bytes() const { return reusable_bytes_; }

  // Begins a segment with `payload`, which ends any failure. Returns the segment's number.
  absl::StatusOr<uint64_t> Start(absl::string_view payload);
  // Makes a spare segment if there is none, and returns whether there is one now.
  bool Maintain();
  // Makes all that was appended durable.
  absl::Status Sync();
  // Drops the segments before `number`. A file that is already cached costs far less to fill than a
  // new one, so up to `reusable_bytes` of them are kept for as long as segments fill quickly.
  absl::Status DropBefore(uint64_t number, int64_t reusable_bytes);

 private:
  // These need `appending_`.
  absl::Status Rotate(const Frame& frame);
  absl::Status Stop(const absl::Status& cause);
  // These need `files_`.
  absl::Status Publish(const Manifest& manifest);
  absl::Status MakeSpare(size_t room);
  // Takes the oldest file off the reusable ones, and returns its name.
  std::string TakeReusable();

  void RemoveReusable(int64_t bytes_to_keep);

  Directory& directory_;
  const size_t segment_bytes_;
  const int64_t file_bytes_ = static_cast<int64_t>(Segment::kHeaderBytes + segment_bytes_);
  const std::function<void()> on_spare_taken_;
  std::atomic<int64_t> failures_ = 0;
  std::atomic<int64_t> bytes_on_disk_ = 0;
  std::atomic<int64_t> reusable_bytes_ = 0;

  std::mutex syncing_;

  // Taken before `files_`.
  mutable BriefLock appending_;
  std::shared_ptr<Segment> active_;                 // Null while it is stopped.
  std::vector<std::shared_ptr<Segment>> unsynced_;  // Earlier than the active one.
  absl::Status failure_;

  std::mutex files_;
  Manifest manifest_;
  // Whether the disk surely holds `manifest_`. A write that fails may still take effect.
  bool published_ = false;
  Sizes sizes_;
  std::unique_ptr<Segment> spare_;
  std::chrono::steady_clock::time_point last_rotation_;
  // Earlier segments were read whole at the start, and so are cached in pieces too large to reuse.
  const uint64_t first_own_segment_;
  std::deque<uint64_t> reusable_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_JOURNAL_H_
