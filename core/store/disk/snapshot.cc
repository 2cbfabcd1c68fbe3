#include "core/store/disk/snapshot.h"

#include "core/base/status_macros.h"
#include "core/store/disk/records.h"

namespace sluice {
namespace {

// About a millisecond's work.
constexpr size_t kSnapshotFrameBytes = size_t{256} << 10;

void AddShard(CounterTables& tables, Shard& shard, ChangeEncoder& counters, RecordWriter& records) {
  const ScopedLock lock(shard.lock);
  const Micros now = tables.latest();
  shard.ForEachTable([&](const Table& table) {
    const LimitName limit = table.limit().name();
    table.Scan([&](const Counter& counter) {
      const State& state = counter.state();
      if (counter.rule().IsFresh(state, now)) return true;
      counters.Add({limit, counter.rule(), counter.key(), state, state.size()});
      return true;
    });
    if (!counters.empty()) records.AddTable(counters, now);
  });
}

}  // namespace

absl::Status WriteSnapshot(CounterTables& tables, const SettingsHistory& history, FrameFile& file,
                           absl::FunctionRef<absl::Status()> proceed) {
  RecordWriter records;
  absl::Status status;
  const auto write_if_full = [&] {
    if (records.frame().size() < kSnapshotFrameBytes) return;
    if (status.ok()) status = file.Append(records.frame());
    if (status.ok()) status = proceed();
    records.frame().Clear();
  };

  history.ForEachChange(SettingsHistory(), [&](const SettingsHistory::Entry& entry) {
    records.AddEpoch(entry);
    write_if_full();
  });
  ChangeEncoder counters;
  for (size_t i = 0; i < kShards && status.ok(); ++i) {
    AddShard(tables, tables.shard(i), counters, records);
    write_if_full();
  }
  SLUICE_RETURN_IF_ERROR(status);
  records.AddChanges(counters, tables.latest());  // For its time, in case there is no counter.
  SLUICE_RETURN_IF_ERROR(file.Append(records.frame()));
  return file.Finish();
}

}  // namespace sluice
