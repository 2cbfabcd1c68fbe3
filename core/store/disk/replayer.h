#ifndef SLUICE_CORE_STORE_DISK_REPLAYER_H_
#define SLUICE_CORE_STORE_DISK_REPLAYER_H_

#include "absl/status/status.h"
#include "core/policy/settings_history.h"
#include "core/store/disk/directory.h"
#include "core/store/disk/manifest.h"
#include "core/store/disk/table_filler.h"

namespace sluice {

// Reads the snapshot and the logs that a manifest of the current format lists. It changes no file.
absl::Status Replay(ReadableDirectory& directory, const Manifest& manifest, TableFiller& tables,
                    SettingsHistory& history);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_REPLAYER_H_
