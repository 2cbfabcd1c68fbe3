#include "service/http/http_service.h"

#include <utility>

#include "core/base/status_macros.h"
#include "service/http/api_routes.h"
#include "service/http/gate.h"
#include "service/http/metrics_text.h"
#include "service/http/status_page.h"

namespace sluice {

HttpService::HttpService(ListeningSocket socket, Handler& handler, const Access& access)
    : socket_(std::move(socket)),
      handler_(handler),
      access_(access),
      url_((access.options().tls_cert.empty() ? "http://" : "https://") + socket_.address),
      router_(access, socket_.address) {}

// Anyone may ask a probe, so its replies give no detail.
void HttpService::AddMonitoring(const ConnectionCounts& counts, const Certificates& certificates) {
  router_.Add({"GET", "/healthz", Audience::kAnyone,
               [](HttpExchange& exchange) { exchange.Send(200, kTextType, "ok\n"); }});
  router_.Add({"GET", "/readyz", Audience::kAnyone, [this](HttpExchange& exchange) {
                 if (handler_.ready()) return exchange.Send(200, kTextType, "ready\n");
                 exchange.Send(503, kTextType, "not ready\n");
               }});
  // As envoyproxy/ratelimit answers it.
  router_.Add({"GET", "/healthcheck", Audience::kAnyone, [this](HttpExchange& exchange) {
                 if (handler_.ready()) return exchange.Send(200, kTextType, "OK");
                 exchange.Send(500, "", "");
               }});
  router_.Add({"GET", "/metrics", Audience::kProgram,
               [this, &counts, &certificates](HttpExchange& exchange) {
                 exchange.Send(200, kMetricsType, MetricsText(handler_, counts, certificates));
               }});
}

void HttpService::AddApi(const std::vector<Method>& methods, const GateOptions& gate) {
  AddApiRoutes(router_, methods);
  AddGate(router_, gate);
  AddStatusPage(router_, handler_);
}

absl::Status HttpService::Start(ListenerOptions options, ConnectionCounts& counts) {
  options.is_stalled = [this] { return handler_.limiter().store().status().stalled; };
  SLUICE_ASSIGN_OR_RETURN(
      listener_, HttpListener::Start(std::move(socket_.descriptor), options, access_.certificates(),
                                     router_, handler_, counts));
  return absl::OkStatus();
}

}  // namespace sluice
