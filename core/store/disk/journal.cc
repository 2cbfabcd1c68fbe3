#include "core/store/disk/journal.h"

#include <utility>

namespace sluice {
namespace {

// The most that waits in memory for a stuck write, and the most that an idle buffer keeps.
constexpr size_t kMaxBufferBytes = size_t{32} << 20;
constexpr size_t kUsualBufferBytes = size_t{1} << 20;

}  // namespace

void Journal::Append(absl::FunctionRef<void(RecordWriter&)> add) {
  const ScopedLock lock(appending_);
  add(buffer_);
  if (buffer_.frame().size() > kMaxBufferBytes && is_stalled()) {
    failure_.Update(absl::UnavailableError("the disk has not answered for too long"));
  }
  if (!failure_.ok()) return buffer_.frame().Clear();
  appended_.store(appended_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void Journal::Flush() {
  const uint64_t wanted = appended_.load(std::memory_order_relaxed);
  while (flushed_.load(std::memory_order_acquire) < wanted && !is_stalled()) {
    if (!writing_.TryLockForAMoment()) continue;
    if (flushed_.load(std::memory_order_relaxed) < wanted) WriteBuffer();
    writing_.unlock();
  }
}

bool Journal::is_stalled() const {
  const SteadyTime began = write_began_.load(std::memory_order_relaxed);
  return began != SteadyTime::max() && std::chrono::steady_clock::now() - began >= stall_time_;
}

void Journal::WriteBuffer(std::shared_ptr<FrameFile> next) {
  uint64_t appended = 0;
  {
    const ScopedLock lock(appending_);
    appended = appended_.load(std::memory_order_relaxed);
    if (next != nullptr) {
      buffer_.AddEndOfLog();
      buffer_.ForgetDeclarations();
    }
    if (!failure_.ok()) buffer_.frame().Clear();
    std::swap(outgoing_, buffer_.frame());
  }
  if (!outgoing_.empty()) {
    const int64_t total = bytes_written_ + static_cast<int64_t>(outgoing_.size());
    write_began_.store(std::chrono::steady_clock::now(), std::memory_order_relaxed);
    const absl::Status written =
        total <= max_bytes_written_
            ? file_->Append(outgoing_)
            : absl::ResourceExhaustedError(
                  "No space left on device for the log, as a snapshot needs the rest");
    write_began_.store(SteadyTime::max(), std::memory_order_relaxed);
    if (written.ok()) {
      bytes_written_.store(total, std::memory_order_relaxed);
    } else {
      Stop(written);
    }
    if (!written.ok() || outgoing_.capacity() > kUsualBufferBytes) outgoing_ = Frame();
  }
  if (next != nullptr) ended_file_ = std::exchange(file_, std::move(next));
  flushed_.store(appended, std::memory_order_release);
}

absl::Status Journal::Sync() {
  const ScopedLock syncing(syncing_);
  std::shared_ptr<FrameFile> ended;
  std::shared_ptr<FrameFile> current;
  {
    const ScopedLock lock(writing_);
    WriteBuffer();
    ended = std::move(ended_file_);
    current = file_;
  }
  for (FrameFile* file : {ended.get(), current.get()}) {
    const absl::Status synced = file != nullptr ? file->Sync() : absl::OkStatus();
    if (!synced.ok()) Stop(synced);
  }
  return failure();
}

void Journal::Rotate(std::shared_ptr<FrameFile> next) {
  const ScopedLock lock(writing_);
  WriteBuffer(std::move(next));
}

void Journal::Start(std::shared_ptr<FrameFile> file) {
  // An old file's failure must not be taken for the new one's.
  const ScopedLock syncing(syncing_);
  const ScopedLock writing(writing_);
  file_.swap(file);
  ended_file_ = nullptr;
  const ScopedLock appending(appending_);
  buffer_ = RecordWriter();
  failure_ = absl::OkStatus();
}

void Journal::Stop(const absl::Status& cause) {
  const ScopedLock lock(appending_);
  failure_.Update(cause);
}

absl::Status Journal::failure() const {
  const ScopedLock lock(appending_);
  return failure_;
}

}  // namespace sluice
