#ifndef SLUICE_SERVICE_HTTP_GATE_H_
#define SLUICE_SERVICE_HTTP_GATE_H_

#include "service/http/http_options.h"
#include "service/http/router.h"

namespace sluice {

// /v1/gate/POLICY, which a proxy asks about each request before it passes it on.
void AddGate(Router& router, GateOptions options);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_GATE_H_
