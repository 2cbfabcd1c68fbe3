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

constexpr uint64_t kManifestMagic = 0x5453'4543'4955'4c53;  // "SLUICEST"

// The number in the name of a log or a snapshot.
std::optional<uint64_t> FileNumber(const std::string& name) {
  uint64_t number = 0;
  const absl::string_view rest = absl::StripPrefix(name, "sluice-");
  if (!absl::SimpleAtoi(rest.substr(0, rest.find('.')), &number)) return std::nullopt;
  if (name != LogName(number) && name != SnapshotName(number)) return std::nullopt;
  return number;
}

// A manifest is written before any other file, so those without one are not a fresh start.
absl::StatusOr<std::optional<Manifest>> NoManifest(ReadableDirectory& directory) {
  SLUICE_ASSIGN_OR_RETURN(const std::vector<std::string> names, directory.List());
  for (const std::string& name : names) {
    if (FileNumber(name)) return DamageIn(directory, kManifestName, "it is missing");
  }
  return std::optional<Manifest>();
}

}  // namespace

absl::StatusOr<std::optional<Manifest>> ReadManifest(ReadableDirectory& directory) {
  const absl::StatusOr<std::string> file = directory.Read(kManifestName, 0, kMaxManifestBytes);
  if (absl::IsNotFound(file.status())) return NoManifest(directory);
  SLUICE_RETURN_IF_ERROR(file.status());

  ByteReader reader(*file);
  if (reader.Get<uint64_t>() != kManifestMagic) {
    return DamageIn(directory, kManifestName, "it is not a manifest of Sluice's");
  }
  Manifest manifest = {.version = reader.Get<uint32_t>()};
  if (manifest.version > kDiskFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        Printable(directory.PathOf(kManifestName)), " has format ", manifest.version,
        ", and this server reads up to ", kDiskFormatVersion,
        ". Nothing was changed. Run a newer Sluice, or give --store another directory"));
  }
  manifest.key = reader.Get<FingerprintKey>();
  manifest.first_log = reader.Get<uint64_t>();
  manifest.end_log = reader.Get<uint64_t>();
  const auto checksum = reader.Get<uint64_t>();
  if (!reader.ok() || !reader.at_end() || manifest.first_log > manifest.end_log ||
      checksum != XXH3_64bits(file->data(), file->size() - sizeof checksum)) {
    return DamageIn(directory, kManifestName, "its checksum is wrong");
  }
  return std::optional(manifest);
}

absl::Status WriteManifest(Directory& directory, const Manifest& manifest) {
  ByteWriter writer;
  writer.Put(kManifestMagic);
  writer.Put(manifest.version);
  writer.Put(manifest.key);
  writer.Put(manifest.first_log);
  writer.Put(manifest.end_log);
  writer.Put<uint64_t>(XXH3_64bits(writer.bytes().data(), writer.size()));

  const std::string draft = absl::StrCat(kManifestName, ".new");
  SLUICE_ASSIGN_OR_RETURN(const auto file, directory.Create(draft));
  SLUICE_RETURN_IF_ERROR(file->Write(0, writer.bytes()));
  SLUICE_RETURN_IF_ERROR(file->Sync());
  SLUICE_RETURN_IF_ERROR(directory.Sync());  // The files that it lists come first.
  SLUICE_RETURN_IF_ERROR(directory.Rename(draft, kManifestName));
  return directory.Sync();
}

std::string LogName(uint64_t number) { return absl::StrFormat("sluice-%010d.log", number); }

std::string SnapshotName(uint64_t number) {
  return absl::StrFormat("sluice-%010d.snapshot", number);
}

absl::Status FindListedFiles(Directory& directory, const Manifest& manifest) {
  std::vector<std::string> names = {kManifestName, SnapshotName(manifest.first_log)};
  for (uint64_t log = manifest.first_log; log < manifest.end_log; ++log)
    names.push_back(LogName(log));
  for (const std::string& name : names) {
    const absl::Status read = directory.Read(name, 0, 0).status();
    if (!absl::IsNotFound(read)) continue;
    return absl::DataLossError(
        absl::StrCat(Printable(directory.PathOf(name)), " has been deleted"));
  }
  return absl::OkStatus();
}

void RemoveUnlistedFiles(Directory& directory, const Manifest& manifest) {
  for (const std::string& name : directory.List().value_or(std::vector<std::string>())) {
    const std::optional<uint64_t> number = FileNumber(name);
    if (!number) continue;
    const bool is_listed = *number >= manifest.first_log && *number < manifest.end_log &&
                           (name == LogName(*number) || *number == manifest.first_log);
    if (!is_listed) directory.Remove(name);
  }
}

absl::Status DamageIn(const ReadableDirectory& directory, absl::string_view name,
                      absl::string_view what) {
  return absl::DataLossError(absl::StrCat(
      Printable(directory.PathOf(name)), " is damaged: ", what,
      ". Nothing was changed. Start in an empty directory, from a sound backup with --restore or "
      "with every limit as new"));
}

}  // namespace sluice
