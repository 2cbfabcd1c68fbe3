#ifndef SLUICE_CORE_STORE_DISK_MANIFEST_H_
#define SLUICE_CORE_STORE_DISK_MANIFEST_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/fingerprint.h"
#include "core/store/disk/directory.h"

namespace sluice {

// The version of the format that docs/storage.md describes.
inline constexpr uint32_t kDiskFormatVersion = 2;

inline constexpr char kManifestName[] = "sluice.manifest";
inline constexpr size_t kMaxManifestBytes = 4096;

// The root of a state directory: its secret key, and which files hold its state. Those are the
// snapshot with the first log's number, and then the logs.
struct Manifest {
  uint32_t version = kDiskFormatVersion;
  FingerprintKey key{};
  uint64_t first_log = 1;
  uint64_t end_log = 1;  // One past the last. With no log there is no snapshot either.
};

// None if the directory holds no state.
absl::StatusOr<std::optional<Manifest>> ReadManifest(ReadableDirectory& directory);
// Atomic and durable. After an error, either the old manifest or the new one is in force.
absl::Status WriteManifest(Directory& directory, const Manifest& manifest);

std::string LogName(uint64_t number);
std::string SnapshotName(uint64_t number);
// DATA_LOSS if the manifest or a file that it lists is gone.
absl::Status FindListedFiles(Directory& directory, const Manifest& manifest);
// Removes the logs and snapshots that the manifest does not list.
void RemoveUnlistedFiles(Directory& directory, const Manifest& manifest);

// An error that names a file, what is wrong with it, and the way out.
absl::Status DamageIn(const ReadableDirectory& directory, absl::string_view name,
                      absl::string_view what);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_MANIFEST_H_
