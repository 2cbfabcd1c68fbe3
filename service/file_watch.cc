#include "service/file_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"

namespace sluice {
namespace {

// Half of a policy file can be a valid one. The kernel refuses a read lease while a writer has the
// file open, though it tells only the file's owner.
bool IsBeingWritten(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file.is_open() && fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

}  // namespace

FileWatch::FileWatch(std::function<std::vector<std::string>()> paths)
    : paths_(std::move(paths)), accepted_(Signature()), last_seen_(accepted_) {}

bool FileWatch::IsDue(bool forced) {
  const std::string before = std::exchange(last_seen_, Signature());
  if (!forced && (last_seen_ == accepted_ || last_seen_ != before)) return false;
  std::vector<std::string> paths = paths_();
  std::erase(paths, "");
  if (!forced && std::any_of(paths.begin(), paths.end(), IsBeingWritten)) return false;
  accepted_ = last_seen_;
  return !forced || !paths.empty();
}

std::string FileWatch::Signature() const {
  std::string signature;
  for (const std::string& path : paths_()) {
    struct stat file {};
    if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
    absl::StrAppend(&signature, path, " ", file.st_dev, " ", file.st_ino, " ", file.st_size, " ",
                    file.st_ctim.tv_sec, " ", file.st_ctim.tv_nsec, "\n");
  }
  return signature;
}

}  // namespace sluice
