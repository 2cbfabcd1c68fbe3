#ifndef SLUICE_SERVICE_HTTP_HTTP_SERVICE_H_
#define SLUICE_SERVICE_HTTP_HTTP_SERVICE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "service/access.h"
#include "service/api/methods.h"
#include "service/handler.h"
#include "service/http/http_options.h"
#include "service/http/listener.h"
#include "service/http/router.h"
#include "service/socket.h"

namespace sluice {

// An HTTP listener and its routes. Its destruction drains the listener, so all that it is given
// must outlive it.
class HttpService {
 public:
  HttpService(ListeningSocket socket, Handler& handler, const Access& access);

  // Routes must be added before Start.
  Router& router() { return router_; }
  // The probes, and /metrics with the connections that `counts` has.
  void AddMonitoring(const ConnectionCounts& counts, const Certificates& certificates);
  // The methods, the gate and the status page.
  void AddApi(const std::vector<Method>& methods, const GateOptions& gate);

  absl::Status Start(ListenerOptions options, ConnectionCounts& counts);

  // These are for once it has started.
  HttpListener& listener() { return *listener_; }
  // Such as "http://127.0.0.1:8080".
  const std::string& url() const { return url_; }

 private:
  ListeningSocket socket_;
  Handler& handler_;
  const Access& access_;
  const std::string url_;
  Router router_;
  std::unique_ptr<HttpListener> listener_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_HTTP_SERVICE_H_
