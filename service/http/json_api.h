#ifndef SLUICE_SERVICE_HTTP_JSON_API_H_
#define SLUICE_SERVICE_HTTP_JSON_API_H_

#include "service/handler.h"
#include "service/http/router.h"

namespace sluice {

// POST /v1/allow and /v1/retry-after: the gRPC calls of those names, in JSON.
void AddJsonApi(Router& router, Handler& handler);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_JSON_API_H_
