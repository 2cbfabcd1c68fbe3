#include "service/http/router.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

bool Matches(absl::string_view pattern, absl::string_view path) {
  return absl::ConsumeSuffix(&pattern, "*") ? absl::StartsWith(path, pattern) : path == pattern;
}

// Browsers repeat a password by themselves, on any page's request, so only routes that change
// nothing accept one.
std::string TokenOf(Audience audience, const HttpRequest& request) {
  if (audience == Audience::kProxy) {
    return std::string(request.Header(kProxyTokenHeader).value_or(""));
  }
  const absl::string_view authorization = request.Header("Authorization").value_or("");
  constexpr absl::string_view kBasic = "Basic ";
  std::string user_and_password;
  if (audience == Audience::kOperator && absl::StartsWithIgnoreCase(authorization, kBasic) &&
      absl::Base64Unescape(authorization.substr(kBasic.size()), &user_and_password)) {
    return user_and_password.substr(user_and_password.find(':') + 1);
  }
  return std::string(BearerToken(authorization));
}

absl::string_view Challenge(Audience audience) {
  if (audience == Audience::kProxy) return kProxyTokenHeader;
  if (audience == Audience::kProgram) return "Bearer";
  return R"(Basic realm="Sluice: give the admin token as the password", charset="UTF-8")";
}

}  // namespace

Router::Router(const Access& access, absl::string_view address)
    : access_(access), reach_(ReachOf(address)), port_(address.substr(address.rfind(':'))) {}

void Router::Dispatch(HttpExchange& exchange) const {
  const HttpRequest& request = exchange.request();
  const auto route = std::find_if(routes_.begin(), routes_.end(), [&](const Route& candidate) {
    return Matches(candidate.path, request.path);
  });
  if (route == routes_.end()) {
    return exchange.Fail(404, absl::StrCat("nothing is served at ", Quoted(request.path)));
  }
  const absl::string_view method = request.method == "HEAD" ? "GET" : request.method;
  if (!route->method.empty() && route->method != method) {
    exchange.AddHeader("Allow", route->method == "GET" ? "GET, HEAD" : route->method);
    return exchange.Fail(405, absl::StrCat(route->path, " takes ", route->method));
  }
  const absl::Status admitted = Admit(route->audience, request);
  if (admitted.ok()) return route->serve(exchange);
  if (absl::IsUnauthenticated(admitted)) {
    exchange.AddHeader("WWW-Authenticate", Challenge(route->audience));
  }
  exchange.Fail(admitted);
}

absl::Status Router::Admit(Audience audience, const HttpRequest& request) const {
  if (audience == Audience::kAnyone) return absl::OkStatus();
  // Any page can make a browser post a body to any address, but only with this header.
  if (audience == Audience::kProgram && request.Header("Origin")) {
    return absl::PermissionDeniedError("web pages may not call this API: it got an Origin header");
  }
  SLUICE_RETURN_IF_ERROR(CheckHost(audience, request));
  const Privilege privilege =
      audience == Audience::kOperator ? Privilege::kAdmin : Privilege::kDecide;
  absl::Status status = access_.Check(privilege, reach_, TokenOf(audience, request));
  if (status.ok() || audience != Audience::kProxy) return status;
  return absl::UnauthenticatedError(
      absl::StrCat("the proxy must send a valid token in the header ", kProxyTokenHeader));
}

// A page can point its own domain at 127.0.0.1, and then call an open listener as its own site and
// read the replies. The Host header gives it away: a foreign name with this listener's port. Other
// foreign names are left to programs and proxies, which pass on the name of the site they serve.
absl::Status Router::CheckHost(Audience audience, const HttpRequest& request) const {
  const AccessOptions& options = access_.options();
  if (reach_ == Reach::kOutside || !options.tls_client_ca.empty()) return absl::OkStatus();
  const bool open = audience == Audience::kOperator
                        ? !access_.has_credentials()
                        : options.token_file.empty() && !options.allow_unauthenticated;
  std::string host = absl::AsciiStrToLower(request.Header("Host").value_or(""));
  if (!open || host.empty()) return absl::OkStatus();

  if (!absl::StrContains(host, ':') || host.back() == ']') host += ":80";
  const bool suspect = audience == Audience::kOperator || absl::EndsWith(host, port_);
  if (!suspect || ReachOf(host) == Reach::kLocal) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "without a token this server answers only to localhost or a loopback address, not to ",
      Quoted(*request.Header("Host"))));
}

}  // namespace sluice
