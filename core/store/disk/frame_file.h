// A log or a snapshot: a header, and then frames that each arrive whole or not at all.
// docs/storage.md has the layout.

#ifndef SLUICE_CORE_STORE_DISK_FRAME_FILE_H_
#define SLUICE_CORE_STORE_DISK_FRAME_FILE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/store/disk/bytes.h"
#include "core/store/disk/directory.h"

namespace sluice {

// The bytes of one frame, after room for its header, so that it takes a single write.
class Frame : public ByteWriter {
 public:
  static constexpr size_t kHeaderBytes = 8;

  Frame() { Clear(); }
  bool empty() const { return size() == kHeaderBytes; }
  void Clear() {
    ByteWriter::Clear();
    Put(uint64_t{0});
  }
};

// A file being written. One thread at a time may append, while one other syncs.
class FrameFile {
 public:
  static constexpr size_t kHeaderBytes = 32;

  // Makes a file with no frames, durable but for its name.
  static absl::StatusOr<std::unique_ptr<FrameFile>> Create(Directory& directory,
                                                           const std::string& name,
                                                           uint64_t number);

  int64_t size() const { return static_cast<int64_t>(size_.load()); }

  // Writes the frame, unless it is empty, and clears it. Nothing may be appended after an error.
  absl::Status Append(Frame& frame);

  // Makes the frames durable, and then says so in the header. A reader takes a bad frame before
  // that point for damage, and one after it for a torn tail. Once this has failed it always does,
  // since the kernel reports lost pages only once.
  absl::Status Sync();
  // The same for a file that nobody reads unless this succeeds. The header is durable too.
  absl::Status Finish();

 private:
  FrameFile(std::unique_ptr<WritableFile> file, uint64_t number)
      : file_(std::move(file)), number_(number) {}
  absl::Status MarkSynced(uint64_t size);

  const std::unique_ptr<WritableFile> file_;
  const uint64_t number_;
  std::atomic<uint64_t> size_ = kHeaderBytes;
  // These belong to the thread that syncs.
  uint64_t synced_ = 0;
  absl::Status sync_failure_;
};

// How much of the file its header says is durable. None if the header is wrong.
std::optional<uint64_t> SyncedBytes(absl::string_view header, uint64_t number);

// Passes each frame's bytes to `apply`, and stops quietly at a torn tail. A missing file, any other
// fault, and an error from `apply` are reported as damage.
absl::Status ReadFrames(ReadableDirectory& directory, const std::string& name, uint64_t number,
                        absl::FunctionRef<absl::Status(absl::string_view)> apply);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_FRAME_FILE_H_
