#ifndef SLUICE_CORE_STORE_DISK_RECORDS_H_
#define SLUICE_CORE_STORE_DISK_RECORDS_H_

// What the log's frames hold: definitions, or changes to counters. docs/storage.md has the layout.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/store/disk/bytes.h"
#include "core/store/memory/definition.h"
#include "core/store/memory/ledger.h"
#include "core/store/memory/recorder.h"

namespace sluice {

std::string EncodeDefinitions(absl::Span<const Definition* const> definitions, Micros now);

// Gathers changes into the payload of one frame. Not thread-safe.
class ChangeEncoder {
 public:
  bool empty() const { return writer_.size() == 0; }
  void Add(const Change& change);
  // Ends the payload and makes this empty. The result is valid until the next Add.
  absl::string_view Finish(Micros now);

 private:
  ByteWriter writer_;
  Micros last_time_ = 0;
  // The last change, if it only set the newest mark of a service-wide log. A batch sets that mark
  // over and over, and one record will do.
  struct Repeatable {
    uint32_t head = 0;
    Micros time = 0;
    size_t amount_offset = 0;  // 0 if there is none.
  } repeatable_;
};

// Repeats payloads on a ledger that nobody else is using.
class Replayer {
 public:
  explicit Replayer(Ledger& ledger) : ledger_(ledger) {}

  // False if the payload makes no sense, in which case part of it may have been applied.
  bool Apply(absl::string_view payload);
  // Forgets what is as new. The log does not record forgetting.
  void Sweep();

 private:
  bool ApplyDefinitions(ByteReader& reader);
  bool ApplyChanges(ByteReader& reader);

  Ledger& ledger_;
  int64_t bytes_after_sweep_ = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_RECORDS_H_
