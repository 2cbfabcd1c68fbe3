// Envoy's protocol where envoyproxy/ratelimit serves it.

#ifndef SLUICE_SERVICE_ENVOY_TRANSPORTS_H_
#define SLUICE_SERVICE_ENVOY_TRANSPORTS_H_

#include "service/envoy/envoy_handler.h"
#include "service/grpc/method.h"
#include "service/http/router.h"

namespace sluice {

// ShouldRateLimit, whose health is also known as "ratelimit".
Service EnvoyService(const EnvoyHandler& handler);

// /json, which is the same call in JSON, and /healthcheck.
void AddEnvoyRoutes(Router& router, const EnvoyHandler& handler);

}  // namespace sluice

#endif  // SLUICE_SERVICE_ENVOY_TRANSPORTS_H_
