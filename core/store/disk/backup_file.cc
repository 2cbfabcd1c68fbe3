#include "core/store/disk/backup_file.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/store/disk/bytes.h"
#include "core/store/disk/frame_file.h"

namespace sluice {
namespace {

constexpr uint64_t kBackupMagic = 0x3142'4543'4955'4c53;  // "SLUICEB1"
constexpr size_t kMaxListBytes = size_t{64} << 10;

// A file as it was: a start that may since have been rewritten, and then bytes that never are.
struct Member {
  std::string name;
  uint64_t size = 0;
  std::string start;
  FileReader read;
};

// The header may be read just as it is rewritten.
absl::StatusOr<Member> SyncedPart(ReadableDirectory& directory, const std::string& name,
                                  uint64_t number) {
  SLUICE_ASSIGN_OR_RETURN(const FileReader read, directory.Open(name));
  for (int attempt = 0; attempt < 3; ++attempt) {
    SLUICE_ASSIGN_OR_RETURN(const std::string header, read(0, FrameFile::kHeaderBytes));
    if (const std::optional<uint64_t> size = SyncedBytes(header, number))
      return Member{name, *size, header, read};
  }
  return DamageIn(directory, name, "its header is wrong");
}

class JoinedFiles final : public Backup {
 public:
  explicit JoinedFiles(std::vector<Member> files) : members_(std::move(files)) {
    ByteWriter list;
    list.Put(kBackupMagic);
    list.Put(static_cast<uint32_t>(members_.size()));
    for (const Member& file : members_) {
      list.PutText(file.name);
      list.Put(file.size);
    }
    members_.insert(members_.begin(), {.size = list.size(), .start = std::string(list.bytes())});
    for (const Member& member : members_) size_ += member.size;
  }

  uint64_t size() const override { return size_; }

  absl::StatusOr<std::string> Read(uint64_t offset, size_t most) override {
    auto member = members_.begin();
    for (; offset >= member->size; ++member) offset -= member->size;
    if (offset < member->start.size()) return member->start.substr(offset, most);
    SLUICE_ASSIGN_OR_RETURN(std::string bytes,
                            member->read(offset, std::min(most, member->size - offset)));
    if (bytes.empty()) return absl::DataLossError(member->name + " has been cut short");
    return bytes;
  }

 private:
  std::vector<Member> members_;
  uint64_t size_ = 0;
};

class BackupDirectory final : public ReadableDirectory {
 public:
  struct Extent {
    uint64_t start;
    uint64_t size;
  };

  BackupDirectory(std::string path, FileReader read, std::map<std::string, Extent> files)
      : path_(std::move(path)), read_(std::move(read)), files_(std::move(files)) {}

  std::string PathOf(absl::string_view name) const override {
    return absl::StrCat(name, " in ", path_);
  }

  absl::StatusOr<std::vector<std::string>> List() override {
    std::vector<std::string> names;
    names.reserve(files_.size());
    for (const auto& [name, extent] : files_) names.push_back(name);
    return names;
  }

  absl::StatusOr<FileReader> Open(const std::string& name) override {
    const auto found = files_.find(name);
    if (found == files_.end()) return absl::NotFoundError(PathOf(name));
    return [read = read_, file = found->second](uint64_t offset, size_t most) {
      offset = std::min(offset, file.size);
      return read(file.start + offset, std::min(most, file.size - offset));
    };
  }

 private:
  const std::string path_;
  const FileReader read_;
  const std::map<std::string, Extent> files_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backup>> BackUp(ReadableDirectory& directory,
                                               const Manifest& manifest) {
  SLUICE_ASSIGN_OR_RETURN(const std::string root,
                          directory.Read(kManifestName, 0, kMaxManifestBytes));
  std::vector<Member> files = {{kManifestName, root.size(), root}};
  const uint64_t first = manifest.first_log;
  SLUICE_ASSIGN_OR_RETURN(files.emplace_back(), SyncedPart(directory, SnapshotName(first), first));
  for (uint64_t log = first; log < manifest.end_log; ++log) {
    SLUICE_ASSIGN_OR_RETURN(files.emplace_back(), SyncedPart(directory, LogName(log), log));
  }
  return std::make_unique<JoinedFiles>(std::move(files));
}

absl::StatusOr<std::unique_ptr<ReadableDirectory>> OpenBackupFile(const std::string& path) {
  SLUICE_ASSIGN_OR_RETURN(FileReader read, OpenFile(path));
  SLUICE_ASSIGN_OR_RETURN(const std::string start, read(0, kMaxListBytes));
  ByteReader list(start);
  if (list.Get<uint64_t>() != kBackupMagic) {
    return absl::InvalidArgumentError(Printable(path) + " was not written by `sluice backup`");
  }
  std::map<std::string, BackupDirectory::Extent> files;
  uint64_t end = 0;
  for (auto count = list.Get<uint32_t>(); count > 0 && list.ok(); --count) {
    BackupDirectory::Extent& file = files[std::string(list.GetText())];
    file = {end, list.Get<uint64_t>()};
    end += file.size;
  }
  const uint64_t list_bytes = start.size() - list.remaining();
  for (auto& [name, file] : files) file.start += list_bytes;
  SLUICE_ASSIGN_OR_RETURN(const std::string last, read(list_bytes + end - 1, 2));
  if (!list.ok() || last.size() != 1 || !files.contains(kManifestName)) {
    return absl::DataLossError(Printable(path) + " is cut short or damaged. Nothing was changed");
  }
  return std::make_unique<BackupDirectory>(path, std::move(read), std::move(files));
}

}  // namespace sluice
