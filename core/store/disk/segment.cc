#include "core/store/disk/segment.h"

#include <xxhash.h>

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/store/disk/bytes.h"
#include "core/store/disk/manifest.h"

namespace sluice {
namespace {

constexpr uint64_t kSegmentMagic = 0x474c'4543'4955'4c53;  // "SLUICELG"
constexpr size_t kSyncedOffset = 16;

// A length in the low half, and half of a hash in the high.
uint64_t CheckedLength(size_t length, absl::string_view checked) {
  return XXH3_64bits(checked.data(), checked.size()) << 32 | length;
}

uint64_t SyncedWord(uint64_t length) {
  return CheckedLength(length, {reinterpret_cast<const char*>(&length), sizeof length});
}

// One store, after those before it, so that a process killed at any instruction leaves the word
// whole and all that it describes in place.
void Publish(char* destination, uint64_t word) {
  __atomic_store_n(reinterpret_cast<uint64_t*>(destination), word, __ATOMIC_RELEASE);
}

}  // namespace

Frame::Frame(absl::string_view its_payload)
    : payload(its_payload), header(CheckedLength(payload.size(), payload)) {}

absl::StatusOr<std::unique_ptr<Segment>> Segment::Create(Directory& directory, uint64_t number,
                                                         size_t room, const std::string& reused) {
  SLUICE_ASSIGN_OR_RETURN(auto file,
                          directory.Create(SegmentName(number), kHeaderBytes + room, reused));
  std::unique_ptr<Segment> segment(new Segment(std::move(file), number));
  SLUICE_RETURN_IF_ERROR(segment->file_->Sync());
  return segment;
}

Segment::Segment(std::unique_ptr<MappedFile> file, uint64_t number)
    : file_(std::move(file)), bytes_(file_->bytes()), number_(number) {
  const uint64_t header[] = {kSegmentMagic, number};
  std::memcpy(bytes_.data(), header, sizeof header);
  MarkSynced(kHeaderBytes);
}

void Segment::Append(const Frame& frame) {
  char* start = &bytes_[length_];
  std::memset(start + frame.size() - sizeof frame.header, 0, sizeof frame.header);  // The padding.
  std::memcpy(start + sizeof frame.header, frame.payload.data(), frame.payload.size());
  Publish(start, frame.HeaderIn(number_));
  length_ += frame.size();
}

absl::Status Segment::Sync(size_t length) {
  if (length == synced_) return absl::OkStatus();
  SLUICE_RETURN_IF_ERROR(file_->Sync());
  MarkSynced(length);
  return absl::OkStatus();
}

void Segment::MarkSynced(size_t length) {
  synced_ = length;
  Publish(&bytes_[kSyncedOffset], SyncedWord(length));
}

absl::Status ReadSegment(absl::string_view file, uint64_t number,
                         absl::FunctionRef<bool(absl::string_view)> apply) {
  ByteReader reader(file);
  const bool named = reader.Get<uint64_t>() == kSegmentMagic && reader.Get<uint64_t>() == number;
  const auto synced_word = reader.Get<uint64_t>();
  const uint32_t synced = synced_word & UINT32_MAX;
  if (!named || synced_word != SyncedWord(synced)) {
    return absl::DataLossError("its header is wrong");
  }

  size_t offset = Segment::kHeaderBytes;
  while (true) {
    const auto header = reader.Get<uint64_t>();
    const Frame frame(reader.Take(header & UINT32_MAX));
    const absl::string_view padding =
        reader.Take(frame.size() - sizeof header - frame.payload.size());
    const bool intact = !frame.payload.empty() && frame.HeaderIn(number) == header &&
                        padding.find_first_not_of('\0') == absl::string_view::npos;
    if (!intact || !apply(frame.payload)) break;
    offset += frame.size();
  }
  if (offset >= synced) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("the record at byte ", offset, " is wrong or cut off"));
}

}  // namespace sluice
