#ifndef SLUICE_SERVICE_HTTP_ROUTER_H_
#define SLUICE_SERVICE_HTTP_ROUTER_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "service/access.h"
#include "service/http/exchange.h"

namespace sluice {

// The header that carries a proxy's token. Authorization belongs to the proxy's end user.
inline constexpr char kProxyTokenHeader[] = "Sluice-Token";

// Whom a route is for, which decides the token that it needs and where that is found.
enum class Audience {
  kAnyone,
  kProgram,       // A token that may decide, as a bearer token. Never a web page.
  kAdminProgram,  // The same with the admin token.
  kProxy,     // A token that may decide, in kProxyTokenHeader, beside an end user's own headers.
  kOperator,  // The admin token, as a bearer token or a browser's password. Must change nothing.
};

// Is given each whole request, on one of the listener's threads. It must not block.
using Serve = std::function<void(HttpExchange&)>;

struct Route {
  std::string method;  // Empty for any. GET includes HEAD.
  std::string path;    // A final * matches whatever follows.
  Audience audience;
  Serve serve;
  bool is_grpc = false;
};

// Sends each request to its route, if its sender is entitled. Thread-safe once the routes are in.
class Router {
 public:
  // `address` is the listener's.
  Router(const Access& access, absl::string_view address);

  void Add(Route route);
  // Has a path that is not served say why.
  void Withhold(const std::string& path, const std::string& reason) { withheld_[path] = reason; }

  // The route for a request whose body may be yet to come. If it is null, the request has been
  // refused.
  const Route* Admit(HttpExchange& exchange) const;
  void Dispatch(HttpExchange& exchange) const;

 private:
  const Route* Find(absl::string_view path) const;
  absl::Status CheckAccess(Audience audience, const HttpRequest& request) const;
  absl::Status CheckHost(Audience audience, const HttpRequest& request) const;

  const Access& access_;
  const Reach reach_;
  const std::string port_;  // With its colon.
  absl::flat_hash_map<std::string, Route> routes_;
  std::vector<Route> prefix_routes_;
  absl::flat_hash_map<std::string, std::string> withheld_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_ROUTER_H_
