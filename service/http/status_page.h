#ifndef SLUICE_SERVICE_HTTP_STATUS_PAGE_H_
#define SLUICE_SERVICE_HTTP_STATUS_PAGE_H_

#include "service/handler.h"
#include "service/http/router.h"

namespace sluice {

// The page at /, and /v1/status, from which it updates itself.
void AddStatusPage(Router& router, const Handler& handler);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_STATUS_PAGE_H_
