#include "core/store/disk/disk_store.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/store/disk/manifest.h"
#include "core/store/disk/records.h"

namespace sluice {
namespace {

using std::chrono::steady_clock;

// Leaves most of the promised second for the disk to do it in.
constexpr std::chrono::milliseconds kSyncEvery(250);
constexpr std::chrono::microseconds kSnapshotSlice(500);
constexpr std::chrono::seconds kRetryEvery(1);
// What the log may hold beyond the size of the live state in memory, which is about two snapshots.
// More would make snapshots rarer, and restarts slower.
constexpr int64_t kSlackSegments = 8;

// A disk with less than this beyond a snapshot's room is filling.
constexpr int64_t kLowSegments = 4;

// The notes that this thread has yet to commit.
thread_local ChangeEncoder uncommitted;

}  // namespace

absl::StatusOr<std::unique_ptr<DiskStore>> DiskStore::Open(std::unique_ptr<Directory> directory,
                                                           const DiskOptions& options) {
  SLUICE_ASSIGN_OR_RETURN(Recovered recovered, Recover(*directory, options.memory.max_bytes));
  RemoveUnlistedSegments(*directory, recovered.manifest);
  // The journal publishes this shorter list before it makes that segment again.
  if (recovered.last_is_unused) {
    --recovered.manifest.end_segment;
    recovered.sizes.pop_back();
  }
  return std::unique_ptr<DiskStore>(
      new DiskStore(std::move(directory), options, std::move(recovered)));
}

absl::StatusOr<DiskStore::Recovered> DiskStore::Recover(Directory& directory, int64_t max_bytes) {
  SLUICE_ASSIGN_OR_RETURN(const Manifest manifest, ReadManifest(directory));
  Recovered recovered = {.manifest = manifest, .ledger = std::make_unique<Ledger>(max_bytes)};
  Replayer replayer(*recovered.ledger);
  for (uint64_t number = manifest.first_segment; number < manifest.end_segment; ++number) {
    const std::string name = SegmentName(number);
    const absl::StatusOr<std::string> file = directory.Read(name);
    if (absl::IsNotFound(file.status())) return DamageIn(directory, name, "it is missing");
    SLUICE_RETURN_IF_ERROR(file.status());
    recovered.last_is_unused = true;
    const absl::Status read = ReadSegment(*file, number, [&](absl::string_view payload) {
      recovered.last_is_unused = false;
      return replayer.Apply(payload);
    });
    if (!read.ok()) return DamageIn(directory, name, read.message());
    recovered.sizes.push_back(std::ssize(*file));
  }
  replayer.Sweep();
  return recovered;
}

DiskStore::DiskStore(std::unique_ptr<Directory> directory, const DiskOptions& options,
                     Recovered recovered)
    : directory_(std::move(directory)),
      options_(options),
      journal_(*directory_, recovered.manifest, std::move(recovered.sizes), options.segment_bytes,
               [this] { keeper_.Wake(); }),
      memory_(options.memory, std::move(recovered.ledger), recovered.manifest.key, this) {
  // A log this long holds snapshots that were cut short. A server that keeps being restarted would
  // only add more, so this one is finished first. The journal keeps any failure.
  const bool overdue =
      journal_.bytes_on_disk() >
      UsualLogBytes() + LiveBytes() + 2 * static_cast<int64_t>(options.segment_bytes);
  (overdue && WantsSnapshot(false) ? Compact() : StartSegment().status()).IgnoreError();
  ReportHealth();
  if (!options.in_background) return;
  syncer_.Start(kSyncEvery, [this] {
    Sync().IgnoreError();
    return kSyncEvery;
  });
  keeper_.Start(kSyncEvery, [this] { return KeepUp(); });
}

DiskStore::~DiskStore() {
  keeper_.Stop();
  syncer_.Stop();
  Sync().IgnoreError();
}

void DiskStore::ApplyPolicies(const std::shared_ptr<const PolicySet>& policies,
                              SwitchOver switch_over) {
  memory_.ApplyPolicies(policies, switch_over);
  // Later changes mean nothing without their definitions.
  Sync().IgnoreError();
}

StoreStatus DiskStore::status() const {
  StoreStatus status = memory_.status();
  status.kind = "disk";
  status.errors = journal_.failures();
  status.disk_bytes = journal_.bytes_on_disk() + journal_.reusable_bytes();
  const std::lock_guard lock(health_);
  if (!problem_.empty()) status.problem = problem_;
  return status;
}

absl::Status DiskStore::Sync() {
  absl::Status synced = journal_.Sync();
  ReportHealth();
  return synced;
}

absl::Status DiskStore::Compact() { return AdvanceSnapshot(steady_clock::time_point::max()); }

void DiskStore::Define(absl::Span<const Definition* const> definitions, Micros now) {
  journal_.Append(EncodeDefinitions(definitions, now));
}

void DiskStore::Note(const Change& change) { uncommitted.Add(change); }

void DiskStore::Commit(Micros now) {
  if (!uncommitted.empty()) journal_.Append(uncommitted.Finish(now));
}

PeriodicTask::Pause DiskStore::KeepUp() {
  const bool has_spare = journal_.Maintain();
  if (!snapshot_ && (steady_clock::now() < next_attempt_ || !WantsSnapshot(has_spare)))
    return kSyncEvery;
  if (!AdvanceSnapshot(steady_clock::now() + kSnapshotSlice).ok()) {
    next_attempt_ = steady_clock::now() + kRetryEvery;
  }
  return kSnapshotSlice;
}

int64_t DiskStore::UsualLogBytes() const {
  return LiveBytes() + kSlackSegments * static_cast<int64_t>(options_.segment_bytes);
}

// Only a snapshot frees space, so on a disk that is filling it comes while there is still room for
// it. It is smaller than the same state in memory. One that could not finish would only use up the
// room that the log or the next attempt needs.
bool DiskStore::WantsSnapshot(bool has_spare) const {
  const auto segment = static_cast<int64_t>(options_.segment_bytes);
  const int64_t needed = (LiveBytes() / segment + 1) * segment;
  const int64_t room =
      directory_->FreeBytes() + journal_.reusable_bytes() + (has_spare ? segment : 0);
  const int64_t allowed =
      room < needed + kLowSegments * segment ? needed + segment + segment / 2 : UsualLogBytes();
  return room >= needed && (journal_.bytes_on_disk() > allowed || !journal_.failure().ok());
}

absl::Status DiskStore::AdvanceSnapshot(steady_clock::time_point deadline) {
  if (!snapshot_) {
    SLUICE_ASSIGN_OR_RETURN(const uint64_t first_segment, StartSegment());
    snapshot_ = Snapshot{first_segment};
  }
  while (snapshot_->next_shard < kShards) {
    memory_.ledger().Sweep(snapshot_->next_shard++, this);
    if (steady_clock::now() >= deadline) return absl::OkStatus();
  }
  const uint64_t first_segment = std::exchange(snapshot_, std::nullopt)->first_segment;
  SLUICE_RETURN_IF_ERROR(Sync());
  SLUICE_RETURN_IF_ERROR(journal_.DropBefore(first_segment, UsualLogBytes()));
  const std::lock_guard lock(health_);
  if (!std::exchange(problem_, "").empty()) Log(LogLevel::kInfo, "the disk has caught up");
  return absl::OkStatus();
}

// A segment that a reader may begin at starts with the definitions.
absl::StatusOr<uint64_t> DiskStore::StartSegment() {
  Ledger& ledger = memory_.ledger();
  absl::StatusOr<uint64_t> number;
  ledger.WhileDefined(
      [&] { number = journal_.Start(EncodeDefinitions(ledger.definitions(), ledger.latest())); });
  return number;
}

void DiskStore::ReportHealth() {
  const absl::Status failure = journal_.failure();
  const std::lock_guard lock(health_);
  if (failure.ok() || !problem_.empty()) return;
  problem_ = absl::StrCat(failure.message(),
                          ". Limits hold, from memory, but a restart would forget what is decided "
                          "until the disk has room again");
  Log(LogLevel::kError, problem_);
}

}  // namespace sluice
