#include "core/file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "absl/strings/str_cat.h"
#include "core/text.h"

namespace sluice {

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  const auto close = [](std::FILE* open_file) { std::fclose(open_file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (file == nullptr) return FileError("read", path, errno);
  std::string text;
  std::array<char, 16384> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    text.append(block.data(), count);
    if (text.size() > max_bytes) {
      return absl::InvalidArgumentError(absl::StrCat(Printable(path), ": the file is larger than ",
                                                     FormatBytes(static_cast<int64_t>(max_bytes))));
    }
  }
  if (std::ferror(file.get()) != 0) return FileError("read", path, errno);
  return text;
}

absl::Status FileError(absl::string_view action, absl::string_view path, int error) {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", action, " ", Printable(path)));
}

}  // namespace sluice
