#ifndef SLUICE_SERVICE_HTTP_METRICS_TEXT_H_
#define SLUICE_SERVICE_HTTP_METRICS_TEXT_H_

#include <string>

#include "service/handler.h"
#include "service/http/listener.h"

namespace sluice {

inline constexpr char kMetricsType[] = "text/plain; version=0.0.4; charset=utf-8";

// The server's metrics in Prometheus's text format. Labels come from the policies in force and
// never from requests, so no caller can add a series.
std::string MetricsText(Handler& handler, const ConnectionCounts& connections,
                        const Certificates& certificates);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_METRICS_TEXT_H_
