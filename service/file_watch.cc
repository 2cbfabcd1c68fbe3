#include "service/file_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"

namespace sluice {

bool IsBeingWritten(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file.is_open() && fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

FileWatch::FileWatch(std::function<std::vector<std::string>()> paths,
                     std::function<bool(const std::string&)> is_being_written)
    : paths_(std::move(paths)),
      is_being_written_(std::move(is_being_written)),
      accepted_(Signature()),
      last_seen_(accepted_),
      had_writer_when_accepted_(HasWriter()) {}

bool FileWatch::IsDue(bool forced) {
  if (calls_until_retry_ > 0 && --calls_until_retry_ == 0) accepted_ = "unread";
  const std::string before = std::exchange(last_seen_, Signature());
  if (last_seen_ != before) {
    waits_ = 0;
    if (!forced) return false;
  }
  if (!forced && last_seen_ == accepted_) return false;
  const bool has_writer = HasWriter();
  const int most_waits = had_writer_when_accepted_ ? kMostDoubtfulWaits : kMostWaits;
  if (!forced && has_writer && ++waits_ <= most_waits) return false;
  accepted_ = last_seen_;
  calls_until_retry_ = 0;
  had_writer_when_accepted_ = has_writer;
  return !forced || !Paths().empty();
}

std::vector<std::string> FileWatch::Paths() const {
  std::vector<std::string> paths = paths_();
  std::erase(paths, "");
  return paths;
}

// Only regular files are opened, since that would disturb the writer of a pipe.
bool FileWatch::HasWriter() const {
  const std::vector<std::string> paths = Paths();
  return std::any_of(paths.begin(), paths.end(), [this](const std::string& path) {
    std::error_code unknown;
    return std::filesystem::is_regular_file(path, unknown) && is_being_written_(path);
  });
}

std::string FileWatch::Signature() const {
  std::string signature;
  for (const std::string& path : Paths()) {
    struct stat file {};
    if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
    // NFS answers from its cache until the file is opened.
    const Descriptor opened(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (opened.is_open()) fstat(opened.get(), &file);
    absl::StrAppend(&signature, path, " ", file.st_dev, " ", file.st_ino, " ", file.st_size, " ",
                    file.st_ctim.tv_sec, " ", file.st_ctim.tv_nsec, "\n");
  }
  return signature;
}

}  // namespace sluice
