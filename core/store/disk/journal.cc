#include "core/store/disk/journal.h"

#include <algorithm>
#include <utility>

#include "core/status_macros.h"

namespace sluice {

Journal::Journal(Directory& directory, const Manifest& manifest, Sizes sizes, size_t segment_bytes,
                 std::function<void()> on_spare_taken)
    : directory_(directory),
      segment_bytes_(segment_bytes),
      on_spare_taken_(std::move(on_spare_taken)),
      manifest_(manifest),
      sizes_(std::move(sizes)) {
  for (const int64_t size : sizes_) bytes_on_disk_ += size;
}

void Journal::Append(absl::string_view payload) {
  const Frame frame(payload);
  const std::lock_guard lock(appending_);
  if (active_ != nullptr && (active_->Fits(frame) || Rotate(frame).ok())) active_->Append(frame);
}

absl::Status Journal::failure() const {
  const std::lock_guard lock(appending_);
  return failure_;
}

absl::StatusOr<uint64_t> Journal::Start(absl::string_view payload) {
  const Frame frame(payload);
  Maintain();  // Outside the lock, so that appends do not wait for the disk.
  const std::lock_guard lock(appending_);
  SLUICE_RETURN_IF_ERROR(Rotate(frame));
  failure_ = absl::OkStatus();
  active_->Append(frame);
  return active_->number();
}

bool Journal::Maintain() {
  const std::lock_guard lock(files_);
  // A failure matters only once the active segment is full, and this is tried again then.
  return spare_ != nullptr || MakeSpare(segment_bytes_).ok();
}

absl::Status Journal::Sync() {
  const std::lock_guard syncing(syncing_);
  std::vector<std::pair<std::shared_ptr<Segment>, size_t>> lengths;
  {
    const std::lock_guard lock(appending_);
    for (const auto& segment : unsynced_) lengths.emplace_back(segment, segment->length());
    unsynced_.clear();
    if (active_ != nullptr) lengths.emplace_back(active_, active_->length());
  }
  for (const auto& [segment, length] : lengths) {
    const absl::Status synced = segment->Sync(length);
    if (synced.ok()) continue;
    const std::lock_guard lock(appending_);
    return Stop(synced);
  }
  return failure();
}

absl::Status Journal::DropBefore(uint64_t number) {
  uint64_t first = 0;
  {
    const std::lock_guard lock(files_);
    Manifest shorter = manifest_;
    first = std::exchange(shorter.first_segment, number);
    SLUICE_RETURN_IF_ERROR(Publish(shorter));
    for (uint64_t i = first; i < number; ++i) {
      bytes_on_disk_ -= sizes_.front();
      sizes_.pop_front();
    }
  }
  for (uint64_t i = first; i < number; ++i) directory_.Remove(SegmentName(i));
  return absl::OkStatus();
}

absl::Status Journal::Rotate(const Frame& frame) {
  const std::lock_guard lock(files_);
  if (spare_ == nullptr || !spare_->Fits(frame)) {
    const absl::Status made = MakeSpare(std::max(segment_bytes_, frame.size()));
    if (!made.ok()) return Stop(made);
  }
  if (active_ != nullptr) unsynced_.push_back(std::move(active_));
  active_ = std::move(spare_);
  on_spare_taken_();
  return absl::OkStatus();
}

absl::Status Journal::Stop(const absl::Status& cause) {
  if (active_ != nullptr) unsynced_.push_back(std::move(active_));
  ++failures_;
  return failure_ = cause;
}

absl::Status Journal::Publish(const Manifest& manifest) {
  absl::Status written = WriteManifest(directory_, manifest);
  published_ = written.ok();
  if (published_) manifest_ = manifest;
  return written;
}

// The manifest lists a segment only once it exists, and before it holds a frame.
absl::Status Journal::MakeSpare(size_t room) {
  if (!published_) SLUICE_RETURN_IF_ERROR(Publish(manifest_));
  Manifest longer = manifest_;
  SLUICE_ASSIGN_OR_RETURN(auto segment, Segment::Create(directory_, longer.end_segment, room));
  ++longer.end_segment;
  SLUICE_RETURN_IF_ERROR(Publish(longer));
  bytes_on_disk_ += sizes_.emplace_back(segment->file_size());
  spare_ = std::move(segment);
  return absl::OkStatus();
}

}  // namespace sluice
