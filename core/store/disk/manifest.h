#ifndef SLUICE_CORE_STORE_DISK_MANIFEST_H_
#define SLUICE_CORE_STORE_DISK_MANIFEST_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/store/disk/directory.h"
#include "core/store/fingerprint.h"

namespace sluice {

// The version of the format that docs/storage.md describes.
inline constexpr uint32_t kDiskFormatVersion = 1;

// The root of a state directory: its secret key, and which segments make up its log.
struct Manifest {
  FingerprintKey key{};
  uint64_t first_segment = 1;
  uint64_t end_segment = 1;  // One past the last.
};

// The directory's manifest, or a new one, not yet written, if it holds no state.
absl::StatusOr<Manifest> ReadManifest(Directory& directory);
absl::Status WriteManifest(Directory& directory, const Manifest& manifest);

std::string SegmentName(uint64_t number);
// Removes the segments that the manifest does not list, which a crash can leave.
void RemoveUnlistedSegments(Directory& directory, const Manifest& manifest);

// An error that names a file, what is wrong with it, and the way out.
absl::Status DamageIn(const Directory& directory, absl::string_view name, absl::string_view what);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_MANIFEST_H_
