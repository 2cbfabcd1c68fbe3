#ifndef SLUICE_SERVICE_HTTP_HTTP_SERVICE_H_
#define SLUICE_SERVICE_HTTP_HTTP_SERVICE_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "service/access.h"
#include "service/handler.h"
#include "service/http/http_options.h"
#include "service/http/listener.h"
#include "service/http/router.h"
#include "service/socket.h"

namespace sluice {

// All that --http-listen serves. Its destruction drains the listener, so the handler and the access
// rules must outlive it.
class HttpService {
 public:
  HttpService(ListeningSocket socket, const HttpOptions& options, Handler& handler,
              const Access& access);

  // For more routes, which must be added before Start.
  Router& router() { return router_; }

  absl::Status Start(int64_t threads, const Certificates& certificates);

  // These are for once it has started.
  HttpListener& listener() { return *listener_; }
  // Such as "http://127.0.0.1:8080".
  const std::string& url() const { return url_; }

 private:
  ListeningSocket socket_;
  ListenerOptions options_;
  const std::string url_;
  Router router_;
  ConnectionCounts connections_;
  std::unique_ptr<HttpListener> listener_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_HTTP_SERVICE_H_
