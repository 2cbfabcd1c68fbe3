#ifndef SLUICE_SERVICE_HTTP_API_ROUTES_H_
#define SLUICE_SERVICE_HTTP_API_ROUTES_H_

#include <vector>

#include "service/api/methods.h"
#include "service/http/router.h"

namespace sluice {

// Each unary method as gRPC and as JSON, and Envoy's at /json too. They must outlive the router.
void AddApiRoutes(Router& router, const std::vector<Method>& methods);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_API_ROUTES_H_
