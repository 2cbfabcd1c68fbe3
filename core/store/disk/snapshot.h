#ifndef SLUICE_CORE_STORE_DISK_SNAPSHOT_H_
#define SLUICE_CORE_STORE_DISK_SNAPSHOT_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/policy/settings_history.h"
#include "core/store/disk/frame_file.h"
#include "core/store/memory/counter_tables.h"

namespace sluice {

// Writes the history and every live counter to `file`, a shard at a time, while decisions go on.
// Changes from before it began must be in it or in a log that is replayed after it.
//
// `proceed` is called between frames, with no lock held. It may pause, and gives up with an error.
absl::Status WriteSnapshot(CounterTables& tables, const SettingsHistory& history, FrameFile& file,
                           absl::FunctionRef<absl::Status()> proceed);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_SNAPSHOT_H_
