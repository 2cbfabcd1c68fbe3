#include "core/store/disk/disk_store.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/store/disk/backup_file.h"
#include "core/store/disk/recovery.h"
#include "core/store/disk/snapshot.h"

namespace sluice {
namespace {

using std::chrono::steady_clock;

// Leaves most of the promised second for the disk to do it in.
constexpr std::chrono::milliseconds kSyncEvery(250);
constexpr std::chrono::milliseconds kKeepUpEvery(50);
constexpr std::chrono::seconds kRetryEvery(1);
constexpr std::chrono::microseconds kSnapshotPause(500);
// A large reload is written in pieces of this many records, so that no write takes long.
constexpr size_t kEpochsPerWrite = 1024;
// What an epoch's record takes.
constexpr int64_t kEpochBytes = 46;

// The notes that this thread has yet to commit.
thread_local ChangeEncoder uncommitted;

}  // namespace

absl::StatusOr<std::unique_ptr<DiskStore>> DiskStore::Open(std::unique_ptr<Directory> directory,
                                                           const DiskOptions& options,
                                                           const PolicySet& policies) {
  SLUICE_ASSIGN_OR_RETURN(std::optional<Manifest> stored, ReadManifest(*directory));
  ReadableDirectory& source = options.backup != nullptr ? *options.backup : *directory;
  if (options.backup != nullptr) {
    if (stored && stored->first_log < stored->end_log) {
      return absl::FailedPreconditionError(
          absl::StrCat("--restore needs an empty directory, but ", Printable(directory->PathOf("")),
                       " holds state. Leave the flag out to go on with that"));
    }
    SLUICE_ASSIGN_OR_RETURN(stored, ReadManifest(source));
  }
  const Manifest manifest = stored.value_or(Manifest{.key = RandomFingerprintKey()});
  std::unique_ptr<DiskStore> store(new DiskStore(std::move(directory), options, manifest.key));
  {
    SLUICE_ASSIGN_OR_RETURN(
        auto history, Recover(source, manifest, policies, options.memory.clock, store->memory_));
    const ScopedLock lock(store->mutex_);
    store->history_ = std::move(history);
  }

  // The old files are never built on, as their last pages may be ones that a failed sync left only
  // in the kernel's cache. If this fails, the store serves all the same, and says so.
  const absl::Status compacted = store->Compact();
  if (options.backup != nullptr) SLUICE_RETURN_IF_ERROR(compacted);
  if (compacted.ok() && manifest.version < kDiskFormatVersion) {
    Log(LogLevel::kInfo,
        absl::StrCat("moved the state from format ", manifest.version, " to ", kDiskFormatVersion));
  }
  store->memory_.Start();
  if (options.in_background) {
    DiskStore& self = *store;
    self.is_serving_ = true;
    self.compactor_.Start(kKeepUpEvery, [&self] { return self.KeepUp(); });
    self.syncer_.Start(kSyncEvery, [&self] {
      self.Sync().IgnoreError();
      return kSyncEvery;
    });
  }
  return store;
}

DiskStore::DiskStore(std::unique_ptr<Directory> directory, const DiskOptions& options,
                     const FingerprintKey& key)
    : directory_(std::move(directory)),
      options_(options),
      key_(key),
      journal_(options.stall_time),
      memory_(options.memory, key, this) {}

DiskStore::~DiskStore() {
  compactor_.Stop();
  syncer_.Stop();
  journal_.Sync().IgnoreError();
}

std::shared_ptr<const SettingsHistory> DiskStore::history() const {
  const ScopedLock lock(mutex_);
  return history_;
}

// A snapshot that begins meanwhile has the new history, and so needs none of these records.
void DiskStore::PrepareReload(const std::shared_ptr<const SettingsHistory>& history) {
  std::shared_ptr<const SettingsHistory> previous;
  {
    const ScopedLock lock(mutex_);
    previous = std::exchange(history_, history);
  }
  size_t count = 0;
  history->ForEachChange(*previous, [&](const SettingsHistory::Entry& entry) {
    journal_.Append([&](RecordWriter& records) { records.AddEpoch(entry); });
    if (++count % kEpochsPerWrite == 0) journal_.Flush();
  });
}

void DiskStore::ApplyReload(SettingsHistory& history) {
  memory_.ApplyReload(history);
  journal_.Append([&](RecordWriter& records) { records.AddReload(history.began()); });
}

void DiskStore::Note(const CounterChange& change) { uncommitted.Add(change); }

void DiskStore::Commit(Micros now) {
  ChangeEncoder& changes = uncommitted;
  if (changes.empty()) return;
  journal_.Append([&](RecordWriter& records) { records.AddChanges(changes, now); });
}

StoreStatus DiskStore::status() const {
  StoreStatus status = memory_.status();
  status.kind = "disk";
  status.errors = errors_;
  status.disk_bytes = snapshot_bytes_ + LogBytes();
  status.stalled = journal_.is_stalled();
  status.ready = !status.stalled;
  if (std::string problem = Problem(); !problem.empty()) status.problem = std::move(problem);
  if (status.stalled) {
    status.problem = "the disk is not answering, and one thread's calls are waiting for it";
  }
  return status;
}

absl::StatusOr<std::unique_ptr<Backup>> DiskStore::BeginBackup() {
  const ScopedLock compacting(compacting_);
  if (!Sync().ok() || !listed_) {
    return absl::UnavailableError("the files are behind, so they make no backup: " + Problem());
  }
  return BackUp(*directory_, *listed_);
}

absl::Status DiskStore::Sync() {
  if (const absl::Status in_place = directory_->CheckInPlace(); !in_place.ok()) {
    journal_.Stop(in_place);
  }
  absl::Status synced = journal_.Sync();
  if (!synced.ok()) ReportProblem(synced, /*is_logging=*/false);
  return synced;
}

// A counter takes less on the disk than in memory.
int64_t DiskStore::SnapshotBytes() const {
  return memory_.tables().budget().used_bytes() +
         kEpochBytes * static_cast<int64_t>(history()->size()) + options_.log_slack_bytes / 128;
}

// That bound is generous, so on a disk that is too small for it the log still gets a little.
int64_t DiskStore::LeaveRoomForSnapshot() {
  const int64_t free = directory_->FreeBytes();
  const int64_t room = std::max(free - SnapshotBytes(), free / 8);
  journal_.SetRoom(room);
  return room;
}

// Only a snapshot frees space. On a small disk it begins once the log has a third of its room,
// which leaves the rest for the decisions that are made meanwhile.
PeriodicTask::Pause DiskStore::KeepUp() {
  if (++rounds_ % (kRetryEvery / kKeepUpEvery) == 0) CheckFiles();
  const int64_t usual_log_bytes = memory_.tables().budget().used_bytes() + options_.log_slack_bytes;
  const bool is_long = LogBytes() > std::min(usual_log_bytes, LeaveRoomForSnapshot() / 2);
  if (!is_long && journal_.failure().ok() && Problem().empty()) return kKeepUpEvery;
  const steady_clock::time_point start = steady_clock::now();
  if (Compact().ok()) return kKeepUpEvery;
  return kRetryEvery + 4 * std::chrono::ceil<PeriodicTask::Pause>(steady_clock::now() - start);
}

// Cleaners delete files that are named as logs are. The next snapshot mends that.
void DiskStore::CheckFiles() {
  const ScopedLock compacting(compacting_);
  if (!listed_ || !journal_.failure().ok()) return;
  const absl::Status complete = FindListedFiles(*directory_, *listed_);
  if (absl::IsDataLoss(complete)) journal_.Stop(complete);
}

absl::Status DiskStore::Compact() {
  const ScopedLock compacting(compacting_);
  const absl::Status failure = journal_.failure();
  if (is_serving_ && !failure.ok()) ReportProblem(failure, /*is_logging=*/false);
  absl::Status taken = TakeSnapshot(/*after_failure=*/!failure.ok());
  if (absl::IsCancelled(taken)) return taken;
  if (!taken.ok()) {
    // A log that follows a gap is worth nothing without its snapshot.
    if (!failure.ok()) journal_.Stop(taken);
    ReportProblem(taken, /*is_logging=*/journal_.failure().ok());
    RemoveGarbage().IgnoreError();
    return taken;
  }
  SLUICE_RETURN_IF_ERROR(journal_.failure());
  if (!Problem().empty()) Log(LogLevel::kInfo, "the disk has caught up");
  const ScopedLock lock(mutex_);
  problem_.clear();
  return absl::OkStatus();
}

// The manifest is read again, since a write of it that failed may still have taken effect.
absl::StatusOr<Manifest> DiskStore::RemoveGarbage() {
  SLUICE_RETURN_IF_ERROR(directory_->CheckInPlace());
  SLUICE_RETURN_IF_ERROR(directory_->Sync());
  absl::StatusOr<std::optional<Manifest>> stored = ReadManifest(*directory_);
  if (listed_ && absl::IsDataLoss(stored.status())) stored = std::optional<Manifest>();
  SLUICE_RETURN_IF_ERROR(stored.status());
  const Manifest manifest = stored->value_or(listed_.value_or(Manifest{.key = key_}));
  if (!*stored) SLUICE_RETURN_IF_ERROR(Publish(manifest));
  RemoveUnlistedFiles(*directory_, manifest);
  return manifest;
}

absl::Status DiskStore::Publish(const Manifest& manifest) {
  SLUICE_RETURN_IF_ERROR(WriteManifest(*directory_, manifest));
  listed_ = manifest;
  return absl::OkStatus();
}

// Adds a log to `manifest`. One that follows a gap is listed on the disk only with its snapshot.
absl::Status DiskStore::BeginLog(Manifest& manifest, bool after_failure) {
  const uint64_t number = manifest.end_log++;
  SLUICE_ASSIGN_OR_RETURN(auto log, FrameFile::Create(*directory_, LogName(number), number));
  if (!after_failure) SLUICE_RETURN_IF_ERROR(Publish(manifest));
  after_failure ? journal_.Start(std::move(log)) : journal_.Rotate(std::move(log));
  newest_log_ = number;
  written_before_new_log_ = journal_.bytes_written();
  return absl::OkStatus();
}

absl::Status DiskStore::TakeSnapshot(bool after_failure) {
  SLUICE_ASSIGN_OR_RETURN(Manifest manifest, RemoveGarbage());
  LeaveRoomForSnapshot();
  // After an attempt that failed, the log that was begun for it will do.
  if (after_failure || newest_log_ == manifest.first_log) {
    if (!after_failure) manifest.end_log = newest_log_ + 1;
    SLUICE_RETURN_IF_ERROR(BeginLog(manifest, after_failure));
  }
  const uint64_t number = newest_log_;
  SLUICE_ASSIGN_OR_RETURN(auto file, FrameFile::Create(*directory_, SnapshotName(number), number));
  SLUICE_RETURN_IF_ERROR(WriteSnapshot(memory_.tables(), *history(), *file, [this] {
    const bool goes_on = !is_serving_ || compactor_.Rest(kSnapshotPause);
    return goes_on ? absl::OkStatus() : absl::CancelledError();
  }));
  // The log must reach as far as the snapshot, or replaying it would put counters back. If it has
  // failed, the snapshot is still the best that there is, and frees the old files' space.
  journal_.Sync().IgnoreError();
  manifest = {.key = key_, .first_log = number, .end_log = number + 1};
  SLUICE_RETURN_IF_ERROR(Publish(manifest));
  RemoveUnlistedFiles(*directory_, manifest);
  written_before_snapshot_ = written_before_new_log_;
  snapshot_bytes_ = file->size();
  LeaveRoomForSnapshot();
  return absl::OkStatus();
}

std::string DiskStore::Problem() const {
  const ScopedLock lock(mutex_);
  return problem_;
}

// Later failures mostly follow from the one that stopped the log, so that one stays.
void DiskStore::ReportProblem(const absl::Status& failure, bool is_logging) {
  const std::string problem = absl::StrCat(
      failure.message(), is_logging ? ". Decisions are logged, but the log cannot be shortened"
                                    : ". Limits hold, from memory, but a restart would forget what "
                                      "is decided until the disk works again");
  {
    const ScopedLock lock(mutex_);
    if (!problem_.empty() && (is_logging || problem_stopped_log_)) return;
    problem_ = problem;
    problem_stopped_log_ = !is_logging;
  }
  ++errors_;
  Log(LogLevel::kError, problem);
}

}  // namespace sluice
