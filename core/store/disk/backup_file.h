// A backup: a list of names and sizes, and then those files. docs/storage.md has the layout.

#ifndef SLUICE_CORE_STORE_DISK_BACKUP_FILE_H_
#define SLUICE_CORE_STORE_DISK_BACKUP_FILE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/store/disk/directory.h"
#include "core/store/disk/manifest.h"
#include "core/store/store.h"

namespace sluice {

// The files that the manifest lists, as far as they are synced, as one. The directory's manifest
// must not change during the call. Afterwards its files may grow or go.
absl::StatusOr<std::unique_ptr<Backup>> BackUp(ReadableDirectory& directory,
                                               const Manifest& manifest);

// The files that a backup holds. Reading them shows whether they are sound.
absl::StatusOr<std::unique_ptr<ReadableDirectory>> OpenBackupFile(const std::string& path);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_BACKUP_FILE_H_
