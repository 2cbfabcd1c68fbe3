#include "core/store/disk/frame_file.h"

#include <xxhash.h>

#include <algorithm>
#include <cassert>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/store/disk/manifest.h"

namespace sluice {
namespace {

constexpr uint64_t kFileMagic = 0x3246'4543'4955'4c53;  // "SLUICEF2"
constexpr size_t kReadBytes = size_t{1} << 20;

ByteWriter FileHeader(uint64_t number, uint64_t synced) {
  ByteWriter header;
  header.Put(kFileMagic);
  header.Put(number);
  header.Put(synced);
  header.Put<uint64_t>(XXH3_64bits(header.bytes().data(), header.size()));
  return header;
}

// The length in the low half, and half of a hash in the high.
uint64_t FrameHeader(absl::string_view bytes, uint64_t number) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), number) << 32 | bytes.size();
}

// Reads a file from its start, a piece at a time.
class PieceReader {
 public:
  PieceReader(ReadableDirectory& directory, const std::string& name)
      : directory_(directory), name_(name) {}

  // The next `count` bytes, or fewer at the end. They are valid until the next call.
  absl::StatusOr<absl::string_view> Take(size_t count) {
    if (rest_.size() < count) {
      SLUICE_ASSIGN_OR_RETURN(piece_, directory_.Read(name_, offset_, std::max(count, kReadBytes)));
      rest_ = piece_;
    }
    const absl::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    offset_ += taken.size();
    return taken;
  }
  uint64_t offset() const { return offset_; }

 private:
  ReadableDirectory& directory_;
  const std::string& name_;
  std::string piece_;
  absl::string_view rest_;
  uint64_t offset_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FrameFile>> FrameFile::Create(Directory& directory,
                                                             const std::string& name,
                                                             uint64_t number) {
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<WritableFile> created, directory.Create(name));
  std::unique_ptr<FrameFile> file(new FrameFile(std::move(created), number));
  SLUICE_RETURN_IF_ERROR(file->Finish());
  return file;
}

absl::Status FrameFile::Append(Frame& frame) {
  if (frame.empty()) return absl::OkStatus();
  assert(frame.size() <= UINT32_MAX);
  frame.Overwrite(0, FrameHeader(frame.bytes().substr(Frame::kHeaderBytes), number_));
  const uint64_t offset = size_.load(std::memory_order_relaxed);
  absl::Status written = file_->Write(offset, frame.bytes());
  if (written.ok()) size_.store(offset + frame.size(), std::memory_order_release);
  frame.Clear();
  return written;
}

absl::Status FrameFile::Sync() {
  const uint64_t size = size_;
  if (size == synced_ || !sync_failure_.ok()) return sync_failure_;
  sync_failure_ = file_->Sync();
  return sync_failure_.ok() ? MarkSynced(size) : sync_failure_;
}

absl::Status FrameFile::Finish() {
  SLUICE_RETURN_IF_ERROR(MarkSynced(size_));
  return file_->Sync();
}

absl::Status FrameFile::MarkSynced(uint64_t size) {
  synced_ = size;
  return file_->Write(0, FileHeader(number_, size).bytes());
}

std::optional<uint64_t> SyncedBytes(absl::string_view header, uint64_t number) {
  ByteReader fields(header);
  fields.Take(sizeof kFileMagic + sizeof number);
  const auto synced = fields.Get<uint64_t>();
  return header == FileHeader(number, synced).bytes() ? std::optional(synced) : std::nullopt;
}

absl::Status ReadFrames(ReadableDirectory& directory, const std::string& name, uint64_t number,
                        absl::FunctionRef<absl::Status(absl::string_view)> apply) {
  PieceReader file(directory, name);
  const absl::StatusOr<absl::string_view> header = file.Take(FrameFile::kHeaderBytes);
  if (absl::IsNotFound(header.status())) return DamageIn(directory, name, "it is missing");
  SLUICE_RETURN_IF_ERROR(header.status());
  const std::optional<uint64_t> synced = SyncedBytes(*header, number);
  if (!synced) return DamageIn(directory, name, "its header is wrong");

  while (true) {
    const uint64_t start = file.offset();
    const auto damage = [&](absl::string_view what) {
      return DamageIn(directory, name, absl::StrCat("the frame at byte ", start, " ", what));
    };
    SLUICE_ASSIGN_OR_RETURN(const absl::string_view word, file.Take(Frame::kHeaderBytes));
    const auto frame_header = ByteReader(word).Get<uint64_t>();
    SLUICE_ASSIGN_OR_RETURN(const absl::string_view bytes, file.Take(frame_header & UINT32_MAX));
    if (bytes.empty() || FrameHeader(bytes, number) != frame_header) {
      return start >= *synced ? absl::OkStatus() : damage("is wrong or cut off");
    }
    if (const absl::Status applied = apply(bytes); !applied.ok()) return damage(applied.message());
  }
}

}  // namespace sluice
