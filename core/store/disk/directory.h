#ifndef SLUICE_CORE_STORE_DISK_DIRECTORY_H_
#define SLUICE_CORE_STORE_DISK_DIRECTORY_H_

// The one seam between the disk store and its files, so that tests can lose unsynced data and fill
// the disk.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace sluice {

// A file of fixed size, mapped into memory. What is stored in it survives the process at once, and
// a power cut once it is synced.
class MappedFile {
 public:
  virtual ~MappedFile() = default;
  // Aligned to 8 bytes.
  virtual absl::Span<char> bytes() = 0;
  // May be called while other threads write.
  virtual absl::Status Sync() = 0;
};

// A directory that this process alone uses. Errors name the file. Thread-safe.
class Directory {
 public:
  virtual ~Directory() = default;

  // A file's path, for messages.
  virtual std::string PathOf(absl::string_view name) const = 0;
  virtual absl::StatusOr<std::vector<std::string>> List() = 0;
  // The whole file, which is synced first. NOT_FOUND if there is none.
  virtual absl::StatusOr<std::string> Read(const std::string& name) = 0;

  // Writes a small file, atomically and durably. That also makes earlier Creates' names durable.
  virtual absl::Status Replace(const std::string& name, absl::string_view contents) = 0;
  // Makes a file of zeros or, if `reused` names one of the same size, renames that. Its space is
  // reserved, so that storing to it cannot fail.
  virtual absl::StatusOr<std::unique_ptr<MappedFile>> Create(const std::string& name, size_t size,
                                                             const std::string& reused) = 0;
  virtual void Remove(const std::string& name) = 0;
  virtual int64_t FreeBytes() = 0;
};

// Makes the directory if need be, private to its owner, and locks it until the result is destroyed
// or the process ends.
absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const std::string& path);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_DIRECTORY_H_
