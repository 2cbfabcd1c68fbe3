#ifndef SLUICE_CORE_STORE_DISK_DIRECTORY_H_
#define SLUICE_CORE_STORE_DISK_DIRECTORY_H_

// The one seam between the disk store and its files, so that tests can lose unsynced data and fill
// the disk.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sluice {

// A file that is open for writing. What is written survives the process at once, and a power cut
// once it is synced. Any call may hang, as on a frozen file system. Thread-safe.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  // After an error, any part of the bytes may have been written.
  virtual absl::Status Write(uint64_t offset, absl::string_view bytes) = 0;
  // After an error, what was not yet synced may be lost, even if a later call succeeds.
  virtual absl::Status Sync() = 0;
};

// Gives a file's bytes from `offset` on, or the first `most` of them.
using FileReader = std::function<absl::StatusOr<std::string>(uint64_t offset, size_t most)>;

// Files to read. Errors name the file. Thread-safe.
class ReadableDirectory {
 public:
  virtual ~ReadableDirectory() = default;

  // A file's path, for messages.
  virtual std::string PathOf(absl::string_view name) const = 0;
  virtual absl::StatusOr<std::vector<std::string>> List() = 0;
  // NOT_FOUND if there is no such file. It can still be read once it has been removed.
  virtual absl::StatusOr<FileReader> Open(const std::string& name) = 0;

  absl::StatusOr<std::string> Read(const std::string& name, uint64_t offset, size_t most);
};

// A directory that this process alone uses.
class Directory : public ReadableDirectory {
 public:
  // Makes an empty file, in place of any with that name.
  virtual absl::StatusOr<std::unique_ptr<WritableFile>> Create(const std::string& name) = 0;
  virtual absl::Status Rename(const std::string& from, const std::string& to) = 0;
  virtual void Remove(const std::string& name) = 0;
  // Makes the names durable.
  virtual absl::Status Sync() = 0;

  // Plenty, if the file system does not say.
  virtual int64_t FreeBytes() = 0;
  // An error if the next start would not find these files, as when the directory has been deleted.
  virtual absl::Status CheckInPlace() = 0;
};

absl::StatusOr<FileReader> OpenFile(const std::string& path);

// Makes the directory if need be, private to its owner, and locks it until the result is destroyed
// or the process ends.
absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const std::string& path);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_DIRECTORY_H_
