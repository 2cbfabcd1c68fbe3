// Writes the records that frames hold, which Replayer reads. docs/storage.md has the layout.

#ifndef SLUICE_CORE_STORE_DISK_RECORDS_H_
#define SLUICE_CORE_STORE_DISK_RECORDS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/policy/settings_history.h"
#include "core/store/disk/bytes.h"
#include "core/store/disk/frame_file.h"
#include "core/store/memory/recorder.h"

namespace sluice {

enum class RecordKind : uint8_t {
  kLimit = 1,
  kSettings = 2,
  kChanges = 3,
  kTable = 4,
  kEpoch = 5,
  kReload = 6,
  kEndOfLog = 7,
};

// The first byte of a change. Its low bits are one of the record's registers, each of which holds a
// limit and its settings.
struct ChangeHead {
  static constexpr uint8_t kRegisters = 8;
  static constexpr uint8_t kSetsRegister = 8;
  static constexpr uint8_t kWhole = 16;
  static constexpr uint8_t kHasAmounts = 32;
  static constexpr uint8_t kCounted = 64;  // Without it there is one mark.
  static constexpr uint8_t kUncertain = 128;
};

// Null if the settings are not valid.
AlgorithmPtr GetAlgorithm(ByteReader& reader);

// Gathers the changes of one record. The limits and rules that they name must outlive that.
// Not thread-safe.
class ChangeEncoder {
 public:
  bool empty() const { return count_ == 0 && !held_; }
  void Add(const CounterChange& change);

 private:
  friend class RecordWriter;

  struct Register {
    LimitName limit;
    const Algorithm* rule = nullptr;
  };
  // A batch changes a service-wide counter's newest mark over and over, and one change will do. So
  // such a change is held back until the next is known.
  struct Held {
    Register names;
    Mark mark;
    bool whole;
  };

  void PutHead(const LimitName& limit, const Algorithm& rule, CounterKey key, uint8_t flags);
  void PutMark(const Mark& mark, bool with_amount);
  void PutHeld();
  void Clear();

  ByteWriter bytes_;
  uint32_t count_ = 0;
  Micros last_time_ = 0;
  std::optional<Held> held_;
  std::array<Register, ChangeHead::kRegisters> registers_;
  std::vector<Register> named_;  // All that the registers have held.
};

// Adds records to the frames of one file, and declares each limit and rule there before its first
// use. Not thread-safe.
class RecordWriter {
 public:
  Frame& frame() { return frame_; }
  // The next record goes to another file.
  void ForgetDeclarations() { declared_.clear(); }

  // These two leave `changes` empty. The second is for all the counters of one table.
  void AddChanges(ChangeEncoder& changes, Micros now) { Add(RecordKind::kChanges, changes, now); }
  void AddTable(ChangeEncoder& counters, Micros now) { Add(RecordKind::kTable, counters, now); }
  void AddEpoch(const SettingsHistory::Entry& entry);
  // The pending epochs begin at `now`.
  void AddReload(Micros now);
  void AddEndOfLog();

 private:
  template <typename PutBody>
  void AddRecord(RecordKind kind, PutBody put_body);
  void Add(RecordKind kind, ChangeEncoder& changes, Micros now);

  Frame frame_;
  absl::flat_hash_set<uint64_t> declared_;  // The ids of limits and of rules.
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_RECORDS_H_
