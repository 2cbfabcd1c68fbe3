#ifndef SLUICE_CORE_STORE_DISK_SEGMENT_H_
#define SLUICE_CORE_STORE_DISK_SEGMENT_H_

// One file of the log: a header, then frames, then whatever the file held before. docs/storage.md
// has the layout.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/store/disk/directory.h"

namespace sluice {

// Bytes that reach the log whole or not at all. The payload must outlive it.
struct Frame {
  explicit Frame(absl::string_view its_payload);
  // What it takes in a segment.
  size_t size() const { return sizeof header + (payload.size() + 7) / 8 * 8; }
  // The segment's number is mixed in, so that frames from a file's earlier use are not valid.
  uint64_t HeaderIn(uint64_t segment) const { return header ^ segment << 32; }

  absl::string_view payload;
  uint64_t header;  // The payload's length, and its checksum above that.
};

// A segment being written. Not thread-safe, but one thread may Sync while another appends.
class Segment {
 public:
  static constexpr size_t kHeaderBytes = 24;

  // Makes an empty segment, durable but for its name, with `room` bytes for frames, in a new file
  // unless `reused` names one.
  static absl::StatusOr<std::unique_ptr<Segment>> Create(Directory& directory, uint64_t number,
                                                         size_t room, const std::string& reused);

  uint64_t number() const { return number_; }
  size_t length() const { return length_; }
  size_t file_size() const { return bytes_.size(); }
  bool Fits(const Frame& frame) const { return frame.size() <= bytes_.size() - length_; }
  void Append(const Frame& frame);

  // Makes the first `length` bytes durable, and then says so in the header. A reader takes a bad
  // frame before that point for damage, and one after it for a torn tail.
  absl::Status Sync(size_t length);

 private:
  Segment(std::unique_ptr<MappedFile> file, uint64_t number);
  void MarkSynced(size_t length);

  const std::unique_ptr<MappedFile> file_;
  const absl::Span<char> bytes_;
  const uint64_t number_;
  size_t length_ = kHeaderBytes;
  size_t synced_ = 0;
};

// Passes each payload of a segment to `apply`, which returns false for one that makes no sense.
// Stops quietly at a torn tail. Any other fault is an error that says what is wrong.
absl::Status ReadSegment(absl::string_view file, uint64_t number,
                         absl::FunctionRef<bool(absl::string_view)> apply);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_SEGMENT_H_
