#include "core/store/disk/directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

class PosixMappedFile final : public MappedFile {
 public:
  PosixMappedFile(std::string path, Descriptor file, absl::Span<char> bytes)
      : path_(std::move(path)), file_(std::move(file)), bytes_(bytes) {}
  ~PosixMappedFile() override { munmap(bytes_.data(), bytes_.size()); }

  absl::Span<char> bytes() override { return bytes_; }
  absl::Status Sync() override {
    return fdatasync(file_.get()) == 0 ? absl::OkStatus() : FileError("sync", path_, errno);
  }

 private:
  const std::string path_;
  const Descriptor file_;
  const absl::Span<char> bytes_;
};

class PosixDirectory final : public Directory {
 public:
  PosixDirectory(std::string path, Descriptor locked)
      : path_(std::move(path)), directory_(std::move(locked)) {}

  std::string PathOf(absl::string_view name) const override {
    return std::filesystem::path(path_) / std::string(name);
  }

  absl::StatusOr<std::vector<std::string>> List() override {
    std::vector<std::string> names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(path_, error)) {
      names.push_back(entry.path().filename());
    }
    if (error) return FileError("list", path_, error.value());
    return names;
  }

  absl::StatusOr<std::string> Read(const std::string& name) override {
    const Descriptor file = OpenFile(name, O_RDONLY);
    if (!file.is_open() || fdatasync(file.get()) != 0) return Failed("read", name);
    return ReadFile(PathOf(name), std::numeric_limits<size_t>::max());
  }

  absl::Status Replace(const std::string& name, absl::string_view contents) override {
    const std::string draft = name + ".new";
    const Descriptor file = OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC);
    errno = ENOSPC;  // What a short write means.
    const bool written =
        file.is_open() &&
        write(file.get(), contents.data(), contents.size()) == std::ssize(contents) &&
        fsync(file.get()) == 0 && Rename(draft, name) && fsync(directory_.get()) == 0;
    return written ? absl::OkStatus() : Failed("write", name);
  }

  absl::StatusOr<std::unique_ptr<MappedFile>> Create(const std::string& name, size_t size,
                                                     const std::string& reused) override {
    if (!reused.empty() && !Rename(reused, name)) return Failed("rename", reused);
    Descriptor file = OpenFile(name, reused.empty() ? O_RDWR | O_CREAT | O_TRUNC : O_RDWR);
    if (!file.is_open()) return Failed("create", name);
    void* bytes = MAP_FAILED;
    errno = posix_fallocate(file.get(), 0, static_cast<off_t>(size));
    if (errno == 0) bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (bytes == MAP_FAILED) {
      absl::Status failure = Failed("make room for", name);
      Remove(name);
      return failure;
    }
    // Without read-ahead the kernel caches single pages, so a sync after a few decisions writes
    // kilobytes rather than megabytes. Making those pages now keeps that work from the decisions.
    madvise(bytes, size, MADV_RANDOM);
#ifdef MADV_POPULATE_READ  // Linux 5.14.
    madvise(bytes, size, MADV_POPULATE_READ);
#endif
    return std::make_unique<PosixMappedFile>(PathOf(name), std::move(file),
                                             absl::MakeSpan(static_cast<char*>(bytes), size));
  }

  void Remove(const std::string& name) override { unlinkat(directory_.get(), name.c_str(), 0); }

  int64_t FreeBytes() override {
    std::error_code error;
    const std::filesystem::space_info space = std::filesystem::space(path_, error);
    return error ? 0 : static_cast<int64_t>(space.available);
  }

 private:
  Descriptor OpenFile(const std::string& name, int flags) const {
    return Descriptor(openat(directory_.get(), name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0600));
  }

  bool Rename(const std::string& from, const std::string& to) const {
    return renameat(directory_.get(), from.c_str(), directory_.get(), to.c_str()) == 0;
  }

  absl::Status Failed(absl::string_view action, absl::string_view name) const {
    const int error = errno;
    return FileError(action, PathOf(name), error);
  }

  const std::string path_;
  const Descriptor directory_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const std::string& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) chmod(path.c_str(), 0700);
  Descriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory.is_open() || access(path.c_str(), W_OK) != 0) {
    const absl::Status cause = FileError("keep state in", path, error ? error.value() : errno);
    return absl::Status(
        cause.code(), absl::StrCat(cause.message(), "; give --store another directory, or memory"));
  }
  if (flock(directory.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return FileError("lock", path, errno);
    return absl::FailedPreconditionError(
        absl::StrCat("another server is using ", Printable(path),
                     ": stop it, or give this one its own --store DIRECTORY or --store memory"));
  }
  return std::make_unique<PosixDirectory>(path, std::move(directory));
}

}  // namespace sluice
