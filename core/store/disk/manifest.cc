#include "core/store/disk/manifest.h"

#include <xxhash.h>

#include <optional>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/store/disk/bytes.h"

namespace sluice {
namespace {

constexpr char kManifestName[] = "sluice.manifest";
constexpr uint64_t kManifestMagic = 0x5453'4543'4955'4c53;  // "SLUICEST"

std::optional<uint64_t> SegmentNumber(const std::string& name) {
  uint64_t number = 0;
  const absl::string_view digits = absl::StripSuffix(absl::StripPrefix(name, "sluice-"), ".log");
  if (absl::SimpleAtoi(digits, &number) && name == SegmentName(number)) return number;
  return std::nullopt;
}

// A manifest is written before the first segment, so a segment without one is not a fresh start.
absl::StatusOr<Manifest> NewManifest(Directory& directory) {
  SLUICE_ASSIGN_OR_RETURN(const std::vector<std::string> names, directory.List());
  for (const std::string& name : names) {
    if (SegmentNumber(name)) return DamageIn(directory, kManifestName, "it is missing");
  }
  return Manifest{.key = RandomFingerprintKey()};
}

}  // namespace

absl::StatusOr<Manifest> ReadManifest(Directory& directory) {
  const absl::StatusOr<std::string> file = directory.Read(kManifestName);
  if (absl::IsNotFound(file.status())) return NewManifest(directory);
  SLUICE_RETURN_IF_ERROR(file.status());

  ByteReader reader(*file);
  if (reader.Get<uint64_t>() != kManifestMagic) {
    return DamageIn(directory, kManifestName, "it is not a manifest of Sluice's");
  }
  if (const auto version = reader.Get<uint32_t>(); version > kDiskFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        Printable(directory.PathOf(kManifestName)), " has format ", version,
        ", and this server reads up to ", kDiskFormatVersion,
        ". Nothing was changed. Run a newer Sluice, or give --store another directory"));
  }
  Manifest manifest;
  manifest.key = reader.Get<FingerprintKey>();
  manifest.first_segment = reader.Get<uint64_t>();
  manifest.end_segment = reader.Get<uint64_t>();
  const auto checksum = reader.Get<uint64_t>();
  if (!reader.ok() || !reader.at_end() || manifest.first_segment > manifest.end_segment ||
      checksum != XXH3_64bits(file->data(), file->size() - sizeof checksum)) {
    return DamageIn(directory, kManifestName, "its checksum is wrong");
  }
  return manifest;
}

absl::Status WriteManifest(Directory& directory, const Manifest& manifest) {
  ByteWriter writer;
  writer.Put(kManifestMagic);
  writer.Put(kDiskFormatVersion);
  writer.Put(manifest.key);
  writer.Put(manifest.first_segment);
  writer.Put(manifest.end_segment);
  writer.Put<uint64_t>(XXH3_64bits(writer.bytes().data(), writer.size()));
  return directory.Replace(kManifestName, writer.bytes());
}

std::string SegmentName(uint64_t number) { return absl::StrFormat("sluice-%010d.log", number); }

void RemoveUnlistedSegments(Directory& directory, const Manifest& manifest) {
  for (const std::string& name : directory.List().value_or(std::vector<std::string>())) {
    const std::optional<uint64_t> number = SegmentNumber(name);
    if (number && (*number < manifest.first_segment || *number >= manifest.end_segment)) {
      directory.Remove(name);
    }
  }
}

absl::Status DamageIn(const Directory& directory, absl::string_view name, absl::string_view what) {
  return absl::DataLossError(absl::StrCat(
      Printable(directory.PathOf(name)), " is damaged: ", what,
      ". Nothing was changed. Restore the directory from a backup, or move it aside to "
      "start with every limit as new"));
}

}  // namespace sluice
