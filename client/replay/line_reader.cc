#include "client/replay/line_reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/text.h"

namespace sluice::replay {

void LineReader::Closer::operator()(gzFile_s* file) const { gzclose(file); }

absl::StatusOr<LineReader> LineReader::Open(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const int fd = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return FileError("read", name, errno);
  struct stat about {};
  const int64_t size = fstat(fd, &about) == 0 && S_ISREG(about.st_mode) ? about.st_size : 0;
  // zlib passes a file that is not gzipped through as it is.
  gzFile file = gzdopen(fd, "rb");
  if (file == nullptr) {
    close(fd);
    return FileError("read", name, ENOMEM);
  }
  gzbuffer(file, 64 << 10);
  return LineReader(file, name, size);
}

std::optional<absl::string_view> LineReader::Next() {
  size_t searched = 0;
  absl::string_view rest;
  do {
    rest = absl::string_view(buffer_).substr(begin_, end_ - begin_);
    if (const size_t newline = rest.find('\n', searched); newline != absl::string_view::npos) {
      begin_ += newline + 1;
      ++line_number_;
      return rest.substr(0, newline);
    }
    searched = std::min(rest.size(), kMaxLineBytes + 1);
    std::memmove(buffer_.data(), rest.data(), searched);
    begin_ = 0;
    end_ = searched;
  } while (Fill());

  if (end_ == 0 || !status_.ok()) return std::nullopt;
  ++line_number_;
  return absl::string_view(buffer_.data(), std::exchange(end_, 0));
}

bool LineReader::Fill() {
  const int read =
      gzread(file_.get(), &buffer_[end_], static_cast<unsigned>(buffer_.size() - end_));
  end_ += std::max(read, 0);
  // A read that gives data may also meet a fault, which zlib 1.3.2 forgets by the next one.
  const int system_error = errno;
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) {
    status_ = FileError("read", name_, system_error);
  } else if (error != Z_OK) {
    status_ =
        absl::DataLossError(absl::StrCat("cannot read ", Printable(name_), ": its gzip data is ",
                                         error == Z_BUF_ERROR ? "cut short" : "damaged"));
  }
  return read > 0;
}

int64_t LineReader::bytes_read() const { return std::max<int64_t>(0, gzoffset(file_.get())); }

}  // namespace sluice::replay
