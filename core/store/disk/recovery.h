#ifndef SLUICE_CORE_STORE_DISK_RECOVERY_H_
#define SLUICE_CORE_STORE_DISK_RECOVERY_H_

#include <memory>

#include "absl/status/statusor.h"
#include "core/base/clock.h"
#include "core/policy/settings_history.h"
#include "core/store/disk/directory.h"
#include "core/store/disk/manifest.h"
#include "core/store/memory/memory_store.h"

namespace sluice {

// Fills a memory store that has not started, and has the manifest's key, with the state that the
// manifest lists. It changes no file. `clock` is null under the caller's, and only a migration
// needs the policies.
absl::StatusOr<std::shared_ptr<SettingsHistory>> Recover(ReadableDirectory& directory,
                                                         const Manifest& manifest,
                                                         const PolicySet& policies,
                                                         const Clock* clock, MemoryStore& memory);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_RECOVERY_H_
