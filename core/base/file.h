#ifndef SLUICE_CORE_BASE_FILE_H_
#define SLUICE_CORE_BASE_FILE_H_

#include <cstddef>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sluice {

// Owns a file descriptor, or nothing if it is given a negative one.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// The whole of a file of at most `max_bytes`. An error names the file and the cause.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// An error that says "cannot <action> <path>: <cause>" for the error number `error`.
absl::Status FileError(absl::string_view action, absl::string_view path, int error);

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_FILE_H_
