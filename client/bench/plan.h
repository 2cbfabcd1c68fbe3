#ifndef SLUICE_CLIENT_BENCH_PLAN_H_
#define SLUICE_CLIENT_BENCH_PLAN_H_

#include <chrono>
#include <cstdint>
#include <string>

#include "sluice/client.h"

namespace sluice::bench {

using Clock = std::chrono::steady_clock;

enum class Mode {
  kUnary,       // Allow.
  kRetryAfter,  // RetryAfter.
  kBatch,       // BatchAllow.
  kStream,      // StreamAllow.
  kClient,      // Client::AllowAsync.
  kBlocking,    // Client::Allow, from a thread for each call in flight.
};

enum class Distribution { kUniform, kZipf };

// The load to make. A call is one RPC, one message of a stream, or one call of the library.
struct Plan {
  Client::Options server;
  Mode mode = Mode::kClient;
  int64_t batch = 1;      // Requests in a call.
  int64_t in_flight = 1;  // Calls under way on each connection, at most.
  int64_t connections = 1;
  int64_t clients = 1;
  Distribution distribution = Distribution::kUniform;
  int64_t rate = 0;  // Requests a second in all, or 0 for as many as are answered.
  Client::Duration duration{};
  std::string policy;
};

}  // namespace sluice::bench

#endif  // SLUICE_CLIENT_BENCH_PLAN_H_
