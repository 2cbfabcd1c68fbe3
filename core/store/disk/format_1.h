#ifndef SLUICE_CORE_STORE_DISK_FORMAT_1_H_
#define SLUICE_CORE_STORE_DISK_FORMAT_1_H_

#include "absl/status/status.h"
#include "core/policy/policy.h"
#include "core/store/disk/directory.h"
#include "core/store/disk/manifest.h"
#include "core/store/disk/table_filler.h"

namespace sluice {

// Reads the state that release 0.1.0 wrote. It changes no file. `policies` tell which overrides are
// for ranges that are clients of their own.
absl::Status ReadFormat1(ReadableDirectory& directory, const Manifest& manifest,
                         const PolicySet& policies, TableFiller& tables);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_FORMAT_1_H_
