#include "service/http/http_service.h"

#include <utility>

#include "core/base/status_macros.h"
#include "service/http/gate.h"
#include "service/http/json_api.h"
#include "service/http/metrics_text.h"
#include "service/http/status_page.h"

namespace sluice {
namespace {

// Anyone may ask, so the replies give no detail.
void AddHealthChecks(Router& router, const Handler& handler) {
  router.Add({"GET", "/healthz", Audience::kAnyone,
              [](HttpExchange& exchange) { exchange.Send(200, kTextType, "ok\n"); }});
  router.Add({"GET", "/readyz", Audience::kAnyone, [&handler](HttpExchange& exchange) {
                if (handler.ready()) return exchange.Send(200, kTextType, "ready\n");
                exchange.Send(503, kTextType, "not ready\n");
              }});
}

}  // namespace

HttpService::HttpService(ListeningSocket socket, const HttpOptions& options, Handler& handler,
                         const Access& access)
    : socket_(std::move(socket)),
      options_(options.listener),
      url_((access.options().tls_cert.empty() ? "http://" : "https://") + socket_.address),
      router_(access, socket_.address) {
  options_.is_stalled = [&handler] { return handler.limiter().store().status().stalled; };
  AddGate(router_, handler, options.gate);
  AddJsonApi(router_, handler);
  AddHealthChecks(router_, handler);
  AddStatusPage(router_, handler);
  router_.Add({"GET", "/metrics", Audience::kProgram, [this, &handler](HttpExchange& exchange) {
                 exchange.Send(200, kMetricsType, MetricsText(handler, connections_));
               }});
}

absl::Status HttpService::Start(int64_t threads, const Certificates& certificates) {
  options_.threads = threads;
  const auto serve = [this](HttpExchange& exchange) { router_.Dispatch(exchange); };
  SLUICE_ASSIGN_OR_RETURN(listener_, HttpListener::Start(std::move(socket_.descriptor), options_,
                                                         certificates, serve, connections_));
  return absl::OkStatus();
}

}  // namespace sluice
