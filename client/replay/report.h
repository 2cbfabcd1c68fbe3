// What a replay finds.

#ifndef SLUICE_CLIENT_REPLAY_REPORT_H_
#define SLUICE_CLIENT_REPLAY_REPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.h"

namespace sluice::replay {

// Lines that were left out for one kind of reason.
struct SkippedLines {
  struct Example {
    std::string file;
    int64_t line;
    std::string reason;
  };

  int64_t count = 0;
  std::vector<Example> first;
};

struct LogReport {
  int64_t lines = 0;  // Blank ones too.
  int64_t requests = 0;
  int64_t clients = 0;
  Micros first_time = 0;
  Micros last_time = 0;
  SkippedLines unparsed;
  SkippedLines late;
};

// The smallest bursts that would have been enough, at a token bucket's rate.
struct BurstAdvice {
  int64_t for_all = 1;
  int64_t for_99_percent = 1;
};

struct LimitReport {
  std::string name;
  std::string description;
  bool shadow = false;
  int64_t refused = 0;  // For a shadow limit, what it would have refused.
  std::optional<BurstAdvice> burst;
};

struct ClientReport {
  std::string name;
  int64_t allowed = 0;
  int64_t refused = 0;
};

// Requests in equal steps of time.
struct Timeline {
  struct Step {
    int64_t allowed = 0;
    int64_t refused = 0;
  };

  Micros start = 0;
  Micros step = kSecond;
  std::vector<Step> steps;
};

struct PolicyReport {
  std::string name;
  int64_t allowed = 0;
  int64_t refused = 0;
  int64_t invalid = 0;  // Requests that the limiter would not decide, and the first one's error.
  std::string first_error;
  int64_t clients = 0;
  int64_t clients_refused = 0;
  int64_t peak_memory_bytes = 0;
  std::vector<LimitReport> limits;
  std::vector<ClientReport> most_refused;
  Timeline timeline;
};

struct Report {
  LogReport log;
  std::vector<PolicyReport> policies;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_REPORT_H_
