#include "service/backups.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/fingerprint.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;
// Each keeps files on the disk that the store may have finished with.
constexpr size_t kMaxBackups = 4;
constexpr std::chrono::minutes kBackupPatience(1);

}  // namespace

Backups::~Backups() {
  {
    const ScopedLock lock(mutex_);
    stopping_ = true;
  }
  news_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Backups::Serve(const v1::BackupRequest& request, v1::BackupResponse& response, Reply reply) {
  const ScopedLock lock(mutex_);
  tasks_.push_back({&request, &response, std::move(reply)});
  if (!thread_.joinable()) thread_ = std::thread([this] { Work(); });
  news_.notify_one();
}

void Backups::Work() {
  while (true) {
    Task task;
    {
      const ScopedLock lock(mutex_);
      if (tasks_.empty() && !stopping_) news_.wait_for(mutex_, std::chrono::seconds(10));
      if (stopping_) return;
      if (!tasks_.empty()) {
        task = std::move(tasks_.front());
        tasks_.pop_front();
      }
    }
    const Instant too_long_ago = std::chrono::steady_clock::now() - kBackupPatience;
    std::erase_if(fetched_, [&](const auto& entry) { return entry.second.read_at < too_long_ago; });
    if (task.reply) task.reply(Answer(*task.request, *task.response));
  }
}

absl::Status Backups::Answer(const v1::BackupRequest& request, v1::BackupResponse& response) {
  std::string id = request.id();
  if (id.empty()) {
    if (fetched_.size() >= kMaxBackups) {
      return absl::ResourceExhaustedError("too many backups are under way: try again in a minute");
    }
    SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<Backup> begun, store_.BeginBackup());
    Log(LogLevel::kInfo, "sending a backup of " + FormatBytes(static_cast<int64_t>(begun->size())));
    id = absl::StrCat(absl::Hex(Fingerprint(RandomFingerprintKey(), "")));
    fetched_[id].backup = std::move(begun);
  }
  const auto found = fetched_.find(id);
  if (found == fetched_.end()) {
    return absl::NotFoundError(
        "id: this server has no such backup, or has waited too long; begin again");
  }
  Backup& backup = *found->second.backup;
  const auto offset = static_cast<uint64_t>(request.offset());
  if (offset >= backup.size())
    return absl::InvalidArgumentError("offset: it is outside the backup");
  found->second.read_at = std::chrono::steady_clock::now();
  SLUICE_ASSIGN_OR_RETURN(*response.mutable_data(), backup.Read(offset, kPieceBytes));
  response.set_id(id);
  response.set_size(static_cast<int64_t>(backup.size()));
  if (offset + response.data().size() == backup.size()) fetched_.erase(found);
  return absl::OkStatus();
}

}  // namespace sluice
