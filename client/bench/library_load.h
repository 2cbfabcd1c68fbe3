#ifndef SLUICE_CLIENT_BENCH_LIBRARY_LOAD_H_
#define SLUICE_CLIENT_BENCH_LIBRARY_LOAD_H_

#include "absl/status/status.h"
#include "client/bench/run.h"

namespace sluice::bench {

// Makes a run of Mode::kClient or Mode::kBlocking, with a Client for each connection.
absl::Status LoadThroughLibrary(Run& run);

}  // namespace sluice::bench

#endif  // SLUICE_CLIENT_BENCH_LIBRARY_LOAD_H_
