#ifndef SLUICE_CORE_ALGORITHMS_EXPONENTIAL_H_
#define SLUICE_CORE_ALGORITHMS_EXPONENTIAL_H_

#include "core/algorithms/algorithm.h"

namespace sluice {

extern const AlgorithmEntry kExponentialEntry;

}  // namespace sluice

#endif  // SLUICE_CORE_ALGORITHMS_EXPONENTIAL_H_
