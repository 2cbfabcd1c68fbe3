#ifndef SLUICE_SERVICE_FILE_WATCH_H_
#define SLUICE_SERVICE_FILE_WATCH_H_

#include <functional>
#include <string>
#include <vector>

namespace sluice {

// Whether a file seems to be open for writing. The kernel refuses a read lease while it is, though
// it tells only the file's owner, and NFS refuses one in any case.
bool IsBeingWritten(const std::string& path);

// Notices that files have changed: in place, by rename, or by a swapped symbolic link anywhere in
// their paths. Not thread-safe.
class FileWatch {
 public:
  // Half of a file can be a valid one, so a writer is waited for, but only for this many calls.
  static constexpr int kMostWaits = 150;
  // Or for this many, if the files have always seemed to have one.
  static constexpr int kMostDoubtfulWaits = 4;

  // `paths` is asked each time, so it may list a directory. Empty paths are passed over.
  explicit FileWatch(std::function<std::vector<std::string>()> paths,
                     std::function<bool(const std::string&)> is_being_written = IsBeingWritten);

  // Whether to read the files again. That is once for each change, when they have held still since
  // the last call and, as far as can be told, nobody has them open for writing; or when `forced`,
  // if there are any. The process must ignore SIGIO.
  bool IsDue(bool forced);
  // Has IsDue say so again after `calls` more, even with no change.
  void TryAgainAfter(int calls) { calls_until_retry_ = calls; }

 private:
  std::vector<std::string> Paths() const;
  std::string Signature() const;
  bool HasWriter() const;

  std::function<std::vector<std::string>()> paths_;
  std::function<bool(const std::string&)> is_being_written_;
  std::string accepted_;
  std::string last_seen_;
  bool had_writer_when_accepted_;
  int waits_ = 0;
  int calls_until_retry_ = 0;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_FILE_WATCH_H_
