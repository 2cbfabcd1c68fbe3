#include "core/store/disk/directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

constexpr char kLockName[] = "sluice.lock";

Descriptor OpenIn(const Descriptor& directory, const std::string& name, int flags) {
  return Descriptor(openat(directory.get(), name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0600));
}

absl::StatusOr<FileReader> ReaderOf(Descriptor opened, const std::string& path) {
  if (!opened.is_open()) return FileError("read", path, errno);
  return [file = std::make_shared<Descriptor>(std::move(opened)), path](
             uint64_t offset, size_t most) -> absl::StatusOr<std::string> {
    struct stat facts {};
    if (fstat(file->get(), &facts) != 0) return FileError("read", path, errno);
    const auto size = static_cast<uint64_t>(facts.st_size);
    std::string bytes(std::min(most, size - std::min(size, offset)), '\0');
    for (size_t filled = 0; filled < bytes.size();) {
      const ssize_t count = pread(file->get(), &bytes[filled], bytes.size() - filled,
                                  static_cast<off_t>(offset + filled));
      if (count < 0) return FileError("read", path, errno);
      if (count == 0) bytes.resize(filled);
      filled += count;
    }
    return bytes;
  };
}

class PosixFile final : public WritableFile {
 public:
  PosixFile(std::string path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  absl::Status Write(uint64_t offset, absl::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count =
          pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (count < 0) return FileError("write", path_, errno);
      bytes.remove_prefix(count);
      offset += count;
    }
    return absl::OkStatus();
  }

  absl::Status Sync() override {
    return fdatasync(file_.get()) == 0 ? absl::OkStatus() : FileError("sync", path_, errno);
  }

 private:
  const std::string path_;
  const Descriptor file_;
};

class PosixDirectory final : public Directory {
 public:
  PosixDirectory(std::string path, Descriptor directory, Descriptor lock)
      : path_(std::move(path)), directory_(std::move(directory)), lock_(std::move(lock)) {}

  std::string PathOf(absl::string_view name) const override {
    return std::filesystem::path(path_) / std::string(name);
  }

  absl::StatusOr<std::vector<std::string>> List() override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path_, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) return FileError("list", path_, error.value());
    return names;
  }

  absl::StatusOr<FileReader> Open(const std::string& name) override {
    const std::string path = PathOf(name);
    return ReaderOf(OpenIn(directory_, name, O_RDONLY), path);
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Create(const std::string& name) override {
    Descriptor file = OpenIn(directory_, name, O_WRONLY | O_CREAT | O_TRUNC);
    if (!file.is_open()) return Failed("create", name);
    return std::make_unique<PosixFile>(PathOf(name), std::move(file));
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    const int result = renameat(directory_.get(), from.c_str(), directory_.get(), to.c_str());
    return result == 0 ? absl::OkStatus() : Failed("rename", from);
  }

  void Remove(const std::string& name) override { unlinkat(directory_.get(), name.c_str(), 0); }

  absl::Status Sync() override {
    return fsync(directory_.get()) == 0 ? absl::OkStatus() : FileError("sync", path_, errno);
  }

  int64_t FreeBytes() override {
    struct statvfs space {};
    if (fstatvfs(directory_.get(), &space) != 0 || space.f_blocks == 0) return int64_t{1} << 60;
    return static_cast<int64_t>(space.f_bavail * space.f_frsize);
  }

  absl::Status CheckInPlace() override {
    const std::string lock_path = PathOf(kLockName);
    struct stat held {};
    struct stat named {};
    if (fstat(lock_.get(), &held) != 0 ||
        (stat(lock_path.c_str(), &named) != 0 && errno != ENOENT)) {
      return FileError("reach", path_, errno);
    }
    if (held.st_dev == named.st_dev && held.st_ino == named.st_ino) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat("the state directory ", Printable(path_),
                                                      " has been deleted, emptied or moved"));
  }

 private:
  absl::Status Failed(absl::string_view action, absl::string_view name) const {
    const int error = errno;
    return FileError(action, PathOf(name), error);
  }

  const std::string path_;
  const Descriptor directory_;
  const Descriptor lock_;
};

absl::Status LockOrRefuse(const Descriptor& file, const std::string& path) {
  if (file.is_open() && flock(file.get(), LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  if (errno != EWOULDBLOCK) return FileError("lock", path, errno);
  return absl::FailedPreconditionError(
      absl::StrCat("another server is using ", Printable(path),
                   ": stop it, or give this one its own --store DIRECTORY or --store memory"));
}

}  // namespace

absl::StatusOr<std::string> ReadableDirectory::Read(const std::string& name, uint64_t offset,
                                                    size_t most) {
  SLUICE_ASSIGN_OR_RETURN(const FileReader read, Open(name));
  return read(offset, most);
}

absl::StatusOr<FileReader> OpenFile(const std::string& path) {
  return ReaderOf(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)), path);
}

// Over NFS only a file's lock reaches other hosts. The directory's is the one that 0.1.0 takes, and
// keeps a migration from starting under a running server.
absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const std::string& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) chmod(path.c_str(), 0700);
  Descriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory.is_open() || access(path.c_str(), W_OK) != 0) {
    const absl::Status cause = FileError("keep state in", path, error ? error.value() : errno);
    return absl::Status(
        cause.code(), absl::StrCat(cause.message(), "; give --store another directory, or memory"));
  }
  SLUICE_RETURN_IF_ERROR(LockOrRefuse(directory, path));
  Descriptor lock = OpenIn(directory, kLockName, O_RDWR | O_CREAT);
  SLUICE_RETURN_IF_ERROR(LockOrRefuse(lock, path));
  return std::make_unique<PosixDirectory>(path, std::move(directory), std::move(lock));
}

}  // namespace sluice
