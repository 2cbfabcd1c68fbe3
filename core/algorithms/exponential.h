#ifndef SLUICE_CORE_ALGORITHMS_EXPONENTIAL_H_
#define SLUICE_CORE_ALGORITHMS_EXPONENTIAL_H_

#include "absl/status/statusor.h"
#include "core/algorithms/algorithm.h"

namespace sluice {

// MakeAlgorithm calls this once the limit and the window are known to be in bounds.
absl::StatusOr<AlgorithmPtr> MakeExponential(const Settings& settings);

}  // namespace sluice

#endif  // SLUICE_CORE_ALGORITHMS_EXPONENTIAL_H_
