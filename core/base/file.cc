#include "core/base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice {

Descriptor::~Descriptor() {
  if (is_open()) close(fd_);
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return FileError("read", path, errno);
  std::string text;
  std::array<char, 65536> block;
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) return FileError("read", path, errno);
    text.append(block.data(), count);
    if (text.size() > max_bytes) {
      return absl::InvalidArgumentError(absl::StrCat(Printable(path), ": the file is larger than ",
                                                     FormatBytes(static_cast<int64_t>(max_bytes))));
    }
  }
  return text;
}

absl::Status FileError(absl::string_view action, absl::string_view path, int error) {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", action, " ", Printable(path)));
}

}  // namespace sluice
