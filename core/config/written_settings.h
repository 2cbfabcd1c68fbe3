#ifndef SLUICE_CORE_CONFIG_WRITTEN_SETTINGS_H_
#define SLUICE_CORE_CONFIG_WRITTEN_SETTINGS_H_

#include "absl/status/statusor.h"
#include "core/algorithms/algorithm.h"
#include "core/config/yaml.h"

namespace sluice {

// The algorithm that a node names.
absl::StatusOr<const AlgorithmEntry*> ReadAlgorithm(const YamlNode& node);

// A limit's settings as a policy file gives them, before defaults. An override starts from a copy
// of its limit's. Naming another algorithm starts afresh.
class WrittenSettings {
 public:
  // Takes in the settings of the map `node`, and returns the checked whole.
  absl::StatusOr<Settings> Read(const YamlNode& node);

 private:
  absl::Status ChooseAlgorithm(const YamlNode& node);
  absl::Status CheckAllUsed(const YamlNode& node) const;

  const AlgorithmEntry* algorithm_ = nullptr;
  GivenSettings given_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_CONFIG_WRITTEN_SETTINGS_H_
