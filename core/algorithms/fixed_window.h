#ifndef SLUICE_CORE_ALGORITHMS_FIXED_WINDOW_H_
#define SLUICE_CORE_ALGORITHMS_FIXED_WINDOW_H_

#include "core/algorithms/algorithm.h"

namespace sluice {

extern const AlgorithmEntry kFixedWindowEntry;

}  // namespace sluice

#endif  // SLUICE_CORE_ALGORITHMS_FIXED_WINDOW_H_
