#ifndef SLUICE_CLIENT_REPLAY_LINE_READER_H_
#define SLUICE_CLIENT_REPLAY_LINE_READER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

struct gzFile_s;

namespace sluice::replay {

inline constexpr size_t kMaxLineBytes = size_t{256} << 10;

// The lines of a file, which may be gzipped, in a fixed amount of memory.
class LineReader {
 public:
  // "-" is standard input.
  static absl::StatusOr<LineReader> Open(const std::string& path);

  // The next line without its newline, valid until the next call. One longer than kMaxLineBytes is
  // cut, but is still longer than that. Empty at the end, or after an error.
  std::optional<absl::string_view> Next();
  const absl::Status& status() const { return status_; }

  // The path, or "standard input".
  const std::string& name() const { return name_; }
  // Of the last line given, from 1.
  int64_t line_number() const { return line_number_; }
  // As stored. The size is 0 if it is not known.
  int64_t bytes_read() const;
  int64_t size() const { return size_; }

 private:
  struct Closer {
    void operator()(gzFile_s* file) const;
  };

  LineReader(gzFile_s* file, std::string name, int64_t size)
      : file_(file), name_(std::move(name)), size_(size) {}
  bool Fill();

  std::unique_ptr<gzFile_s, Closer> file_;
  std::string name_;
  int64_t size_;
  absl::Status status_;
  int64_t line_number_ = 0;

  std::string buffer_ = std::string(2 * kMaxLineBytes, '\0');
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_LINE_READER_H_
