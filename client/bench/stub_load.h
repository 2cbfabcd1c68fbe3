#ifndef SLUICE_CLIENT_BENCH_STUB_LOAD_H_
#define SLUICE_CLIENT_BENCH_STUB_LOAD_H_

#include "client/bench/run.h"

namespace sluice::bench {

// Makes a run of one of the modes that call the generated stub, all on this thread.
void LoadThroughStub(Run& run);

}  // namespace sluice::bench

#endif  // SLUICE_CLIENT_BENCH_STUB_LOAD_H_
