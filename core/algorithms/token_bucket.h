#ifndef SLUICE_CORE_ALGORITHMS_TOKEN_BUCKET_H_
#define SLUICE_CORE_ALGORITHMS_TOKEN_BUCKET_H_

#include "core/algorithms/algorithm.h"

namespace sluice {

extern const AlgorithmEntry kTokenBucketEntry;

}  // namespace sluice

#endif  // SLUICE_CORE_ALGORITHMS_TOKEN_BUCKET_H_
