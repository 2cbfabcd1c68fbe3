#ifndef SLUICE_CORE_ALGORITHMS_SLIDING_WINDOW_H_
#define SLUICE_CORE_ALGORITHMS_SLIDING_WINDOW_H_

#include "core/algorithms/algorithm.h"

namespace sluice {

extern const AlgorithmEntry kSlidingWindowEntry;

}  // namespace sluice

#endif  // SLUICE_CORE_ALGORITHMS_SLIDING_WINDOW_H_
