#include "tests/support/engine/fake_disk.h"

#include <cerrno>
#include <utility>
#include <vector>

#include "core/base/file.h"

namespace sluice::testing {
namespace {

// Holds the disk for an operation that changes it.
std::unique_lock<std::recursive_mutex> BeginChange(FakeDisk& disk) {
  std::unique_lock lock(disk.mutex);
  if (disk.before_change) disk.before_change();
  return lock;
}

class FakeMappedFile final : public MappedFile {
 public:
  FakeMappedFile(std::shared_ptr<FakeDisk> disk, std::shared_ptr<FakeDisk::File> file)
      : disk_(std::move(disk)), file_(std::move(file)) {}

  absl::Span<char> bytes() override { return absl::MakeSpan(file_->bytes); }
  absl::Status Sync() override {
    const auto lock = BeginChange(*disk_);
    if (disk_->syncs_fail) return FileError("sync", "disk", EIO);
    file_->synced = file_->bytes;
    return absl::OkStatus();
  }

 private:
  const std::shared_ptr<FakeDisk> disk_;
  const std::shared_ptr<FakeDisk::File> file_;
};

class FakeDirectory final : public Directory {
 public:
  explicit FakeDirectory(std::shared_ptr<FakeDisk> disk) : disk_(std::move(disk)) {}

  std::string PathOf(absl::string_view name) const override { return "disk/" + std::string(name); }

  absl::StatusOr<std::vector<std::string>> List() override {
    std::vector<std::string> names;
    for (const auto& [name, file] : disk_->files) names.push_back(name);
    return names;
  }

  absl::StatusOr<std::string> Read(const std::string& name) override {
    if (!disk_->files.contains(name)) return FileError("read", PathOf(name), ENOENT);
    return disk_->files[name]->synced = disk_->files[name]->bytes;
  }

  absl::Status Replace(const std::string& name, absl::string_view contents) override {
    const auto lock = BeginChange(*disk_);
    if (FreeBytes() < std::ssize(contents)) return FileError("write", PathOf(name), ENOSPC);
    const std::string bytes(contents);
    disk_->files[name] = std::make_shared<FakeDisk::File>(FakeDisk::File{bytes, bytes});
    for (const auto& [other, file] : disk_->files) file->name_synced = true;
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<MappedFile>> Create(const std::string& name, size_t size,
                                                     const std::string& reused) override {
    const auto lock = BeginChange(*disk_);
    if (!reused.empty()) {
      disk_->files[name] = std::move(disk_->files.extract(reused).mapped());
      disk_->files[name]->name_synced = false;
      return std::make_unique<FakeMappedFile>(disk_, disk_->files[name]);
    }
    disk_->files.erase(name);
    if (FreeBytes() < static_cast<int64_t>(size)) return FileError("create", PathOf(name), ENOSPC);
    const std::string zeros(size, '\0');
    disk_->files[name] = std::make_shared<FakeDisk::File>(FakeDisk::File{zeros, zeros});
    return std::make_unique<FakeMappedFile>(disk_, disk_->files[name]);
  }

  void Remove(const std::string& name) override {
    const auto lock = BeginChange(*disk_);
    disk_->files.erase(name);
  }

  int64_t FreeBytes() override {
    const std::lock_guard lock(disk_->mutex);
    return disk_->capacity - disk_->UsedBytes();
  }

 private:
  const std::shared_ptr<FakeDisk> disk_;
};

}  // namespace

std::shared_ptr<FakeDisk> FakeDisk::Copy() const {
  const std::lock_guard lock(mutex);
  auto copy = std::make_shared<FakeDisk>();
  for (const auto& [name, file] : files) copy->files[name] = std::make_shared<File>(*file);
  return copy;
}

std::shared_ptr<FakeDisk> FakeDisk::AfterPowerCut(std::mt19937& random) const {
  constexpr size_t kSector = 512;
  std::shared_ptr<FakeDisk> after = Copy();
  std::erase_if(after->files, [](const auto& entry) { return !entry.second->name_synced; });
  for (const auto& [name, file] : after->files) {
    for (size_t start = 0; start < file->bytes.size(); start += kSector) {
      if (random() % 2 == 0) file->bytes.replace(start, kSector, file->synced, start, kSector);
    }
    file->synced = file->bytes;
  }
  return after;
}

std::map<std::string, std::string> FakeDisk::Contents() const {
  const std::lock_guard lock(mutex);
  std::map<std::string, std::string> contents;
  for (const auto& [name, file] : files) contents[name] = file->bytes;
  return contents;
}

int64_t FakeDisk::UsedBytes() const {
  const std::lock_guard lock(mutex);
  int64_t used = 0;
  for (const auto& [name, file] : files) used += std::ssize(file->bytes);
  return used;
}

absl::StatusOr<std::unique_ptr<DiskStore>> OpenOn(std::shared_ptr<FakeDisk> disk,
                                                  const DiskOptions& options) {
  return DiskStore::Open(std::make_unique<FakeDirectory>(std::move(disk)), options);
}

}  // namespace sluice::testing
