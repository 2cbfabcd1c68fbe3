#ifndef SLUICE_CORE_CONFIG_WRITTEN_SETTINGS_H_
#define SLUICE_CORE_CONFIG_WRITTEN_SETTINGS_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/algorithms/algorithm.h"
#include "core/config/yaml.h"

namespace sluice {

// The algorithm that a node names.
absl::StatusOr<const AlgorithmEntry*> ReadAlgorithm(const YamlNode& node);

// A limit's settings as a policy file gives them, before defaults. An override starts from a copy
// of its limit's, so a `burst` that was left out follows the override's `limit`. Naming another
// algorithm starts afresh.
class WrittenSettings {
 public:
  // Takes in the settings of the map `node`, and returns the checked whole.
  absl::StatusOr<Settings> Read(const YamlNode& node);

 private:
  absl::Status ChooseAlgorithm(const YamlNode& node);
  absl::Status CheckAllUsed(const YamlNode& node) const;
  absl::Status ReadValues(const YamlNode& node);
  absl::StatusOr<Settings> Complete(const YamlNode& node) const;

  const AlgorithmEntry* algorithm_ = nullptr;
  std::optional<int64_t> limit_;
  std::optional<Micros> window_;
  std::optional<int64_t> burst_;
  std::optional<Micros> refill_every_;
  std::optional<bool> aligned_;
  std::optional<bool> count_refused_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_CONFIG_WRITTEN_SETTINGS_H_
