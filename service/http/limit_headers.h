// A decision in the words of draft-ietf-httpapi-ratelimit-headers-10, which are spelt only here.

#ifndef SLUICE_SERVICE_HTTP_LIMIT_HEADERS_H_
#define SLUICE_SERVICE_HTTP_LIMIT_HEADERS_H_

#include <string>

#include "core/decision/batch.h"
#include "service/http/exchange.h"

namespace sluice {

// In whole seconds, and never 0.
void AddRetryAfter(HttpExchange& exchange, Micros wait);

// Adds RateLimit-Policy and RateLimit for a decision made with `detail`. Shadow limits are left
// out.
void AddRateLimitHeaders(HttpExchange& exchange, const Decision& decision);

// The problem document of a refusal made with `detail`.
std::string QuotaExceededProblem(const Decision& refusal, int status);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_LIMIT_HEADERS_H_
