#ifndef SLUICE_SERVICE_RESOURCES_H_
#define SLUICE_SERVICE_RESOURCES_H_

#include <cstdint>
#include <limits>
#include <string>

#include "service/options.h"

namespace sluice {

// What the process may use.
struct Resources {
  int64_t cores = std::numeric_limits<int64_t>::max();  // Rounded up.
  int64_t memory_bytes = std::numeric_limits<int64_t>::max();
  int64_t descriptors = std::numeric_limits<int64_t>::max();
};

// By its affinity, its limit on open files, and its control groups (version 2). The last are read
// below `root`.
Resources ReadResources(const std::string& root = "");

// Chooses the threads and the caps that no flag gave, and lowers the caps on connections if they
// would leave no descriptors for files and probes.
void FitToResources(const Resources& resources, ServerOptions& options);

}  // namespace sluice

#endif  // SLUICE_SERVICE_RESOURCES_H_
