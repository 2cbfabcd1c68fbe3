#include "service/http/router.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "service/api/methods.h"

namespace sluice {
namespace {

bool IsProgram(Audience audience) {
  return audience == Audience::kProgram || audience == Audience::kAdminProgram;
}
bool IsAdmin(Audience audience) {
  return audience == Audience::kOperator || audience == Audience::kAdminProgram;
}

// Browsers repeat a password by themselves, on any page's request, so only routes that change
// nothing accept one.
absl::string_view TokenOf(Audience audience, const HttpRequest& request,
                          std::string& user_and_password) {
  if (audience == Audience::kProxy) return request.Header(kProxyTokenHeader).value_or("");
  const absl::string_view authorization = request.Header("Authorization").value_or("");
  constexpr absl::string_view kBasic = "Basic ";
  if (audience == Audience::kOperator && absl::StartsWithIgnoreCase(authorization, kBasic) &&
      absl::Base64Unescape(authorization.substr(kBasic.size()), &user_and_password)) {
    return absl::string_view(user_and_password).substr(user_and_password.find(':') + 1);
  }
  return BearerToken(authorization);
}

absl::string_view Challenge(Audience audience) {
  if (audience == Audience::kProxy) return kProxyTokenHeader;
  if (IsProgram(audience)) return "Bearer";
  return R"(Basic realm="Sluice: give the admin token as the password", charset="UTF-8")";
}

}  // namespace

Router::Router(const Access& access, absl::string_view address)
    : access_(access), reach_(ReachOf(address)), port_(address.substr(address.rfind(':'))) {}

void Router::Add(Route route) {
  if (route.path.ends_with('*')) return prefix_routes_.push_back(std::move(route));
  routes_[route.path] = route;
}

const Route* Router::Find(absl::string_view path) const {
  if (const auto found = routes_.find(path); found != routes_.end()) return &found->second;
  for (const Route& route : prefix_routes_) {
    if (absl::StartsWith(path, absl::StripSuffix(route.path, "*"))) return &route;
  }
  return nullptr;
}

const Route* Router::Admit(HttpExchange& exchange) const {
  const HttpRequest& request = exchange.request();
  const Route* route = Find(request.path);
  const absl::string_view method = request.method == "HEAD" ? "GET" : request.method;
  if (route == nullptr || (request.is_grpc && !route->is_grpc)) {
    const auto reason = withheld_.find(request.path);
    exchange.Reject(reason != withheld_.end() ? absl::UnimplementedError(reason->second)
                                              : UnknownMethodError(request.path));
  } else if (!route->method.empty() && route->method != method) {
    exchange.AddHeader("Allow", route->method == "GET" ? "GET, HEAD" : route->method);
    exchange.Reject(absl::UnimplementedError(absl::StrCat(route->path, " takes ", route->method)),
                    405);
  } else if (route->is_grpc && !request.is_grpc) {
    exchange.Reject(
        absl::InvalidArgumentError("a gRPC call needs HTTP/2 and the type application/grpc"), 415);
  } else if (const absl::Status access = CheckAccess(route->audience, request); !access.ok()) {
    if (absl::IsUnauthenticated(access))
      exchange.AddHeader("WWW-Authenticate", Challenge(route->audience));
    exchange.Reject(access);
  } else {
    return route;
  }
  return nullptr;
}

void Router::Dispatch(HttpExchange& exchange) const {
  if (const Route* route = Admit(exchange)) route->serve(exchange);
}

absl::Status Router::CheckAccess(Audience audience, const HttpRequest& request) const {
  const Credentials certificates = {.certificates = request.certificates};
  if (audience == Audience::kAnyone) return access_.Check(Privilege::kNone, reach_, certificates);
  // Any page can make a browser post a body to any address, but only with this header.
  if (IsProgram(audience) && request.Header("Origin")) {
    return absl::PermissionDeniedError("web pages may not call this API: it got an Origin header");
  }
  // No browser speaks HTTP/2 without TLS, or with it to a name that the certificate lacks.
  if (!request.is_grpc) SLUICE_RETURN_IF_ERROR(CheckHost(audience, request));
  std::string decoded;
  absl::Status status = access_.Check(
      IsAdmin(audience) ? Privilege::kAdmin : Privilege::kDecide, reach_,
      {access_.has_credentials() ? TokenOf(audience, request, decoded) : "", request.certificates});
  if (status.ok() || audience != Audience::kProxy) return status;
  SLUICE_RETURN_IF_ERROR(access_.Check(Privilege::kNone, reach_, certificates));
  return absl::UnauthenticatedError(
      absl::StrCat("the proxy must send a valid token in the header ", kProxyTokenHeader));
}

// A page can point its own domain at 127.0.0.1, and then call an open listener as its own site and
// read the replies. The Host header gives it away: a foreign name with this listener's port. Other
// foreign names are left to programs and proxies, which pass on the name of the site they serve.
absl::Status Router::CheckHost(Audience audience, const HttpRequest& request) const {
  const AccessOptions& options = access_.options();
  if (reach_ == Reach::kOutside || !options.tls_client_ca.empty()) return absl::OkStatus();
  const bool open = IsAdmin(audience)
                        ? !access_.has_credentials()
                        : options.token_file.empty() && !options.allow_unauthenticated;
  std::string host = absl::AsciiStrToLower(request.Header("Host").value_or(""));
  if (!open || host.empty()) return absl::OkStatus();

  if (!absl::StrContains(host, ':') || host.back() == ']') host += ":80";
  const bool suspect = IsAdmin(audience) || absl::EndsWith(host, port_);
  if (!suspect || ReachOf(host) == Reach::kLocal) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "without a token this server answers only to localhost or a loopback address, not to ",
      Quoted(*request.Header("Host"))));
}

}  // namespace sluice
