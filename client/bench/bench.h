#ifndef SLUICE_CLIENT_BENCH_BENCH_H_
#define SLUICE_CLIENT_BENCH_BENCH_H_

#include <functional>

#include "absl/status/statusor.h"
#include "client/bench/plan.h"
#include "client/bench/run.h"

namespace sluice::bench {

// Loads a server as planned, and shows `progress` the results so far a few times a second. It is an
// error if the server cannot be reached at the start, or decides nothing.
absl::StatusOr<Results> Bench(const Plan& plan,
                              const std::function<void(const Results&)>& progress);

}  // namespace sluice::bench

#endif  // SLUICE_CLIENT_BENCH_BENCH_H_
