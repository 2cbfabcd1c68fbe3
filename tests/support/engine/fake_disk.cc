#include "tests/support/engine/fake_disk.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

std::string FakePath(absl::string_view name) { return "disk/" + std::string(name); }

// Runs an operation that changes the disk.
template <typename Change>
absl::Status ChangeDisk(FakeDisk& disk, absl::string_view name, Change change) {
  std::unique_lock lock(disk.mutex);
  disk.changed.wait(lock, [&] { return !disk.frozen; });
  if (disk.before_change) disk.before_change();
  const int error = disk.shut_down ? EIO : change();
  return error == 0 ? absl::OkStatus() : FileError("write", FakePath(name), error);
}

void WriteBack(FakeDisk::File& file, size_t sector) {
  const size_t start = sector * FakeDisk::kSectorBytes;
  const std::string bytes = file.bytes.substr(start, FakeDisk::kSectorBytes);
  file.synced.resize(std::max(file.synced.size(), start + bytes.size()));
  file.synced.replace(start, bytes.size(), bytes);
}

class FakeFile final : public WritableFile {
 public:
  FakeFile(std::shared_ptr<FakeDisk> disk, const std::string& name)
      : disk_(std::move(disk)), name_(name), file_(disk_->files.at(name)) {}

  absl::Status Write(uint64_t offset, absl::string_view bytes) override {
    return ChangeDisk(*disk_, name_, [&] {
      const auto free =
          static_cast<size_t>(std::max(int64_t{0}, disk_->capacity - disk_->UsedBytes()));
      const size_t end = std::min(offset + bytes.size(), file_->bytes.size() + free);
      file_->bytes.resize(std::max(end, file_->bytes.size()));
      for (size_t i = offset; i < end; ++i) file_->bytes[i] = bytes[i - offset];
      for (size_t i = offset; i < end; i += FakeDisk::kSectorBytes - i % FakeDisk::kSectorBytes) {
        file_->dirty_sectors.insert(i / FakeDisk::kSectorBytes);
      }
      return end < offset + bytes.size() ? ENOSPC : 0;
    });
  }

  absl::Status Sync() override {
    return ChangeDisk(*disk_, name_, [&] {
      const std::set<size_t> dirty = std::exchange(file_->dirty_sectors, {});
      if (disk_->syncs_fail) return EIO;
      for (const size_t sector : dirty) WriteBack(*file_, sector);
      return 0;
    });
  }

 private:
  const std::shared_ptr<FakeDisk> disk_;
  const std::string name_;
  const std::shared_ptr<FakeDisk::File> file_;
};

class FakeDirectory final : public Directory {
 public:
  explicit FakeDirectory(std::shared_ptr<FakeDisk> disk) : disk_(std::move(disk)) {}

  std::string PathOf(absl::string_view name) const override { return FakePath(name); }

  absl::StatusOr<std::vector<std::string>> List() override {
    const std::lock_guard lock(disk_->mutex);
    SLUICE_RETURN_IF_ERROR(CheckInPlace());
    std::vector<std::string> names;
    for (const auto& [name, file] : disk_->files) names.push_back(name);
    return names;
  }

  absl::StatusOr<FileReader> Open(const std::string& name) override {
    const std::lock_guard lock(disk_->mutex);
    SLUICE_RETURN_IF_ERROR(CheckInPlace());
    if (!disk_->files.contains(name)) return FileError("read", PathOf(name), ENOENT);
    return [disk = disk_, file = disk_->files[name]](uint64_t offset, size_t most) {
      const std::lock_guard reading(disk->mutex);
      return file->bytes.substr(std::min(offset, file->bytes.size()), most);
    };
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Create(const std::string& name) override {
    std::unique_ptr<WritableFile> file;
    SLUICE_RETURN_IF_ERROR(ChangeDisk(*disk_, name, [&] {
      disk_->files[name] = std::make_shared<FakeDisk::File>();
      file = std::make_unique<FakeFile>(disk_, name);
      return 0;
    }));
    return file;
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    return ChangeDisk(*disk_, from, [&] {
      disk_->files[to] = std::move(disk_->files.extract(from).mapped());
      return 0;
    });
  }

  void Remove(const std::string& name) override {
    ChangeDisk(*disk_, name, [&] {
      return disk_->files.erase(name) > 0 ? 0 : ENOENT;
    }).IgnoreError();
  }

  absl::Status Sync() override {
    return ChangeDisk(*disk_, "", [&] {
      if (disk_->syncs_fail) return EIO;
      disk_->synced_files = disk_->files;
      return 0;
    });
  }

  int64_t FreeBytes() override {
    const std::lock_guard lock(disk_->mutex);
    return std::max(int64_t{0}, disk_->capacity - disk_->UsedBytes());
  }

  absl::Status CheckInPlace() override {
    const std::lock_guard lock(disk_->mutex);
    return disk_->shut_down ? FileError("reach", "disk", EIO) : absl::OkStatus();
  }

 private:
  const std::shared_ptr<FakeDisk> disk_;
};

}  // namespace

std::shared_ptr<FakeDisk> FakeDisk::Of(const std::string& path) {
  auto disk = std::make_shared<FakeDisk>();
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    const std::string bytes = testing::Contents(entry.path());
    disk->files[entry.path().filename()] = std::make_shared<File>(File{bytes, bytes});
  }
  disk->synced_files = disk->files;
  return disk;
}

std::shared_ptr<FakeDisk> FakeDisk::Copy() const {
  const std::lock_guard lock(mutex);
  auto copy = std::make_shared<FakeDisk>();
  copy->capacity = capacity;
  std::map<std::shared_ptr<File>, std::shared_ptr<File>> copies;
  for (const auto names : {&FakeDisk::files, &FakeDisk::synced_files}) {
    for (const auto& [name, file] : this->*names) {
      if (!copies.contains(file)) copies[file] = std::make_shared<File>(*file);
      ((*copy).*names)[name] = copies[file];
    }
  }
  return copy;
}

std::shared_ptr<FakeDisk> FakeDisk::AfterPowerCut(std::mt19937& random) const {
  std::shared_ptr<FakeDisk> after = Copy();
  Files every_name = after->files;
  every_name.insert(after->synced_files.begin(), after->synced_files.end());
  Files kept;
  for (const auto& [name, either] : every_name) {
    Files& names = random() % 2 == 0 ? after->files : after->synced_files;
    if (!names.contains(name)) continue;
    File file = *names[name];
    for (const size_t sector : file.dirty_sectors) {
      if (random() % 2 == 0) WriteBack(file, sector);
    }
    kept[name] = std::make_shared<File>(File{file.synced, file.synced});
  }
  after->files = after->synced_files = kept;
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
                                                  const DiskOptions& options,
                                                  const std::vector<PolicySpec>& policies) {
  return DiskStore::Open(std::make_unique<FakeDirectory>(std::move(disk)), options,
                         *PolicySet::Create(policies).value());
}

}  // namespace sluice::testing
