#ifndef SLUICE_SERVICE_FILE_WATCH_H_
#define SLUICE_SERVICE_FILE_WATCH_H_

#include <functional>
#include <string>
#include <vector>

namespace sluice {

// Notices that files have changed: in place, by rename, or by a swapped symbolic link anywhere in
// their paths. Not thread-safe.
class FileWatch {
 public:
  // `paths` is asked each time, so it may list a directory. Empty paths are passed over.
  explicit FileWatch(std::function<std::vector<std::string>()> paths);

  // Whether to read the files again. That is once for each change, when they have held still since
  // the last call and, as far as can be told, nobody has them open for writing; or when `forced`,
  // if there are any. The process must ignore SIGIO.
  bool IsDue(bool forced);

 private:
  std::string Signature() const;

  std::function<std::vector<std::string>()> paths_;
  std::string accepted_;
  std::string last_seen_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_FILE_WATCH_H_
