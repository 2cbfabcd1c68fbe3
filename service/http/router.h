#ifndef SLUICE_SERVICE_HTTP_ROUTER_H_
#define SLUICE_SERVICE_HTTP_ROUTER_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "service/access.h"
#include "service/http/exchange.h"
#include "service/http/listener.h"

namespace sluice {

// The header that carries a proxy's token. Authorization belongs to the proxy's end user.
inline constexpr char kProxyTokenHeader[] = "Sluice-Token";

// Whom a route is for, which decides the token that it needs and where that is found.
enum class Audience {
  kAnyone,
  kProgram,   // A token that may decide, as a bearer token. Never a web page.
  kProxy,     // The same, in kProxyTokenHeader, beside an end user's own headers.
  kOperator,  // The admin token, as a bearer token or a browser's password. Must change nothing.
};

struct Route {
  std::string method;  // Empty for any. GET includes HEAD.
  std::string path;    // A final * matches whatever follows.
  Audience audience;
  Serve serve;
};

// Sends each request to its route, if its sender is entitled. Thread-safe once the routes are in.
class Router {
 public:
  // `address` is the listener's.
  Router(const Access& access, absl::string_view address);

  void Add(Route route) { routes_.push_back(std::move(route)); }
  void Dispatch(HttpExchange& exchange) const;

 private:
  absl::Status Admit(Audience audience, const HttpRequest& request) const;
  absl::Status CheckHost(Audience audience, const HttpRequest& request) const;

  const Access& access_;
  const Reach reach_;
  const std::string port_;  // With its colon.
  std::vector<Route> routes_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_ROUTER_H_
