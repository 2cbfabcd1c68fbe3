#ifndef SLUICE_SERVICE_GRPC_HEALTH_H_
#define SLUICE_SERVICE_GRPC_HEALTH_H_

#include <atomic>
#include <vector>

#include "service/grpc/method.h"

namespace sluice {

// The standard health service, for the whole server and for each of `services`. `serving` must
// outlive it. gRPC has one built in, but its threads take turns at polling with the workers, which
// makes every unary call half as dear again.
Service HealthService(const std::vector<Service>& services, const std::atomic<bool>& serving);

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_HEALTH_H_
