#include "core/store/disk/journal.h"

#include <algorithm>
#include <utility>

#include "core/base/status_macros.h"

namespace sluice {

Journal::Journal(Directory& directory, const Manifest& manifest, Sizes sizes, size_t segment_bytes,
                 std::function<void()> on_spare_taken)
    : directory_(directory),
      segment_bytes_(segment_bytes),
      on_spare_taken_(std::move(on_spare_taken)),
      manifest_(manifest),
      sizes_(std::move(sizes)),
      first_own_segment_(manifest.end_segment) {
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
  std::unique_lock lock(files_);
  // A failure matters only once the active segment is full, and this is tried again then.
  const bool has_spare = spare_ != nullptr || MakeSpare(segment_bytes_).ok();
  const bool quiet = std::chrono::steady_clock::now() - last_rotation_ > std::chrono::seconds(2);
  lock.unlock();
  if (quiet) RemoveReusable(0);
  return has_spare;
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

absl::Status Journal::DropBefore(uint64_t number, int64_t reusable_bytes) {
  std::vector<uint64_t> useless;
  {
    const std::lock_guard lock(files_);
    Manifest shorter = manifest_;
    const uint64_t first = std::exchange(shorter.first_segment, number);
    SLUICE_RETURN_IF_ERROR(Publish(shorter));
    for (uint64_t i = first; i < number; ++i, sizes_.pop_front()) {
      bytes_on_disk_ -= sizes_.front();
      if (i < first_own_segment_ || sizes_.front() != file_bytes_) {
        useless.push_back(i);
      } else {
        reusable_.push_back(i);
        reusable_bytes_ += file_bytes_;
      }
    }
  }
  for (const uint64_t i : useless) directory_.Remove(SegmentName(i));
  RemoveReusable(reusable_bytes);
  return absl::OkStatus();
}

std::string Journal::TakeReusable() {
  std::string name = SegmentName(reusable_.front());
  reusable_.pop_front();
  reusable_bytes_ -= file_bytes_;
  return name;
}

// Removing a file is slow, so it is done outside the lock.
void Journal::RemoveReusable(int64_t bytes_to_keep) {
  std::vector<std::string> names;
  {
    const std::lock_guard lock(files_);
    while (reusable_bytes_ > bytes_to_keep) names.push_back(TakeReusable());
  }
  for (const std::string& name : names) directory_.Remove(name);
}

absl::Status Journal::Rotate(const Frame& frame) {
  const std::lock_guard lock(files_);
  if (spare_ == nullptr || !spare_->Fits(frame)) {
    const absl::Status made = MakeSpare(std::max(segment_bytes_, frame.size()));
    if (!made.ok()) return Stop(made);
  }
  if (active_ != nullptr) unsynced_.push_back(std::move(active_));
  active_ = std::move(spare_);
  last_rotation_ = std::chrono::steady_clock::now();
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
  const std::string reused = room == segment_bytes_ && !reusable_.empty() ? TakeReusable() : "";
  SLUICE_ASSIGN_OR_RETURN(auto segment,
                          Segment::Create(directory_, longer.end_segment, room, reused));
  ++longer.end_segment;
  SLUICE_RETURN_IF_ERROR(Publish(longer));
  bytes_on_disk_ += sizes_.emplace_back(segment->file_size());
  spare_ = std::move(segment);
  return absl::OkStatus();
}

}  // namespace sluice
