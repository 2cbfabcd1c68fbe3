#include "core/store/disk/replayer.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/store/disk/frame_file.h"
#include "core/store/disk/records.h"
#include "core/store/disk/stored_marks.h"

namespace sluice {
namespace {

// Changes that are read, and their counters prefetched, before any is applied.
constexpr size_t kReadAhead = 32;
// The head and a fingerprint.
constexpr size_t kLeastClientChangeBytes = 9;

class Replayer {
 public:
  Replayer(TableFiller& tables, SettingsHistory& history) : tables_(tables), history_(history) {}

  // An error finishes the sentence "the frame ...". Part of the frame may have been applied.
  absl::Status ApplyFrame(absl::string_view frame) {
    for (ByteReader records(frame); !records.at_end();) {
      const auto kind = records.Get<RecordKind>();
      ByteReader body(records.GetText());
      if (!records.ok() || !ApplyRecord(kind, body) || !body.ok()) {
        return absl::DataLossError(absl::StrCat("has a record of kind ", static_cast<int>(kind),
                                                " that this release cannot read"));
      }
    }
    return absl::OkStatus();
  }

  // Whether the last log was read to the end that its writer gave it.
  bool TakeEndOfLog() { return std::exchange(at_end_of_log_, false); }

  // Dates the epochs of a reload that was under way.
  bool BeginPendingEpochs() {
    for (SettingsHistory::Entry& entry : std::exchange(pending_, {})) {
      if (entry.epoch) entry.epoch->since = latest_;
      if (!history_.Apply(entry)) return false;
    }
    return true;
  }

 private:
  struct Names {
    LimitName limit;
    const Algorithm* rule = nullptr;
  };
  struct Change {
    Names names;
    CounterKey key;
    bool whole = false;
    State marks;
  };

  bool ApplyRecord(RecordKind kind, ByteReader& body) {
    switch (kind) {
      case RecordKind::kLimit:
        return DeclareLimit(body);
      case RecordKind::kSettings:
        return DeclareSettings(body);
      case RecordKind::kChanges:
      case RecordKind::kTable:
        return ReadTime(body) && ApplyChanges(body, kind == RecordKind::kTable);
      case RecordKind::kEpoch:
        return ApplyEpoch(body);
      case RecordKind::kReload:
        return ReadTime(body) && BeginPendingEpochs();
      case RecordKind::kEndOfLog:
        return at_end_of_log_ = true;
    }
    return false;
  }

  bool ReadTime(ByteReader& body) {
    latest_ = body.Get<Micros>();
    if (!IsRecordTime(latest_)) return false;
    tables_.Advance(latest_);
    return true;
  }

  bool DeclareLimit(ByteReader& body) {
    const LimitName name = {body.Get<uint64_t>(), body.Get<Scope>(), body.GetText(),
                            body.GetText()};
    auto& limit = limits_[name.id];
    if (limit == nullptr) limit = std::make_unique<LimitMemory>(name);
    return name.scope == limit->name().scope && name.scope <= Scope::kService;
  }

  bool DeclareSettings(ByteReader& body) {
    AlgorithmPtr& rule = rules_[body.Get<uint64_t>()];
    if (rule == nullptr) rule = GetAlgorithm(body);
    return rule != nullptr;
  }

  bool ApplyEpoch(ByteReader& body) {
    SettingsHistory::Entry entry = {body.Get<uint64_t>(), body.Get<SettingsHistory::Subject>()};
    if (body.at_end()) return history_.Apply(entry);
    const SettingsEpoch epoch = {body.Get<uint64_t>(), body.Get<Micros>()};
    entry.epoch = epoch;
    if (epoch.since != SettingsEpoch::kPending) {
      return IsRecordTime(epoch.since) && history_.Apply(entry);
    }
    pending_.push_back(entry);
    return true;
  }

  bool ApplyChanges(ByteReader& body, bool is_table) {
    uint64_t left = body.GetVarint();
    const size_t table_size = std::min(left, body.remaining() / kLeastClientChangeBytes);
    registers_ = {};
    last_time_ = 0;
    while (left > 0) {
      const absl::Span<Change> changes = absl::MakeSpan(changes_).subspan(0, left);
      left -= changes.size();
      for (Change& change : changes) {
        if (!ReadChange(body, change)) return false;
        const Names& names = change.names;
        if (std::exchange(is_table, false)) {
          tables_.Reserve(names.limit, *names.rule, change.key, table_size);
        }
        tables_.Prefetch(names.limit, *names.rule, change.key);
      }
      for (const Change& change : changes) {
        const Names& names = change.names;
        if (!tables_.Apply(names.limit, *names.rule, change.key, change.marks, change.whole)) {
          return false;
        }
      }
    }
    tables_.KeepNearCap();
    return true;
  }

  bool ReadChange(ByteReader& body, Change& change) {
    const auto head = body.Get<uint8_t>();
    Names& names = registers_[head % ChangeHead::kRegisters];
    if ((head & ChangeHead::kSetsRegister) != 0) {
      const auto limit = limits_.find(body.Get<uint64_t>());
      const auto rule = rules_.find(body.Get<uint64_t>());
      if (limit == limits_.end() || rule == rules_.end()) return false;
      names = {limit->second->name(), rule->second.get()};
    }
    change.names = names;
    change.key = {names.limit.scope == Scope::kClient ? body.Get<uint64_t>() : 0,
                  (head & ChangeHead::kUncertain) != 0};
    change.whole = (head & ChangeHead::kWhole) != 0;
    change.marks.Clear();
    const uint64_t marks = (head & ChangeHead::kCounted) != 0 ? body.GetVarint() : 1;
    const bool has_amounts = (head & ChangeHead::kHasAmounts) != 0;
    for (uint64_t i = 0; i < marks && body.ok(); ++i) {
      change.marks.Append({GetMarkTime(body, last_time_),
                           has_amounts ? static_cast<int64_t>(body.GetVarint()) : 0});
    }
    return body.ok() && names.rule != nullptr;
  }

  TableFiller& tables_;
  SettingsHistory& history_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<LimitMemory>> limits_;  // For their names.
  absl::flat_hash_map<uint64_t, AlgorithmPtr> rules_;
  std::vector<SettingsHistory::Entry> pending_;
  Micros latest_ = 0;  // Of the last record that has a time.
  bool at_end_of_log_ = false;

  // For one record of changes.
  std::array<Names, ChangeHead::kRegisters> registers_;
  Micros last_time_ = 0;
  std::array<Change, kReadAhead> changes_;
};

}  // namespace

// A log that was not read to its end leaves a gap, and the changes after a gap are not applied.
absl::Status Replay(ReadableDirectory& directory, const Manifest& manifest, TableFiller& tables,
                    SettingsHistory& history) {
  if (manifest.first_log == manifest.end_log) return absl::OkStatus();
  Replayer replayer(tables, history);
  const auto apply = [&](absl::string_view frame) { return replayer.ApplyFrame(frame); };
  uint64_t number = manifest.first_log;
  SLUICE_RETURN_IF_ERROR(ReadFrames(directory, SnapshotName(number), number, apply));
  do {
    SLUICE_RETURN_IF_ERROR(ReadFrames(directory, LogName(number), number, apply));
  } while (replayer.TakeEndOfLog() && ++number < manifest.end_log);
  replayer.BeginPendingEpochs();
  return absl::OkStatus();
}

}  // namespace sluice
