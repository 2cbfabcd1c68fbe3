#include "core/store/redis/options.h"

#include <event2/http.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace sluice {
namespace {

absl::string_view OrEmpty(const char* text) { return text == nullptr ? "" : text; }

std::string PercentDecoded(const std::string& text) {
  size_t size = 0;
  const std::unique_ptr<char, decltype(&std::free)> decoded(
      evhttp_uridecode(text.c_str(), /*decode_plus=*/0, &size), std::free);
  return {decoded.get(), size};
}

absl::Status BadUrl(absl::string_view fault) {
  return absl::InvalidArgumentError(absl::StrCat(
      fault, ": write redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss://... for TLS"));
}

}  // namespace

std::string RedisAddress::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

absl::Status RedisAddress::Failure(absl::string_view cause) const {
  return absl::UnavailableError(Printable(absl::StrCat("Redis at ", ToString(), ": ", cause)));
}

bool IsRedisUrl(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  return absl::StartsWithIgnoreCase(text, "redis:") || absl::StartsWithIgnoreCase(text, "rediss:");
}

absl::Status RedisOptions::SetUrl(absl::string_view url) {
  const std::unique_ptr<evhttp_uri, decltype(&evhttp_uri_free)> uri(
      evhttp_uri_parse(std::string(absl::StripAsciiWhitespace(url)).c_str()), evhttp_uri_free);
  if (uri == nullptr) {
    return BadUrl("the URL is malformed, or its password needs percent-encoding");
  }
  const absl::string_view scheme = OrEmpty(evhttp_uri_get_scheme(uri.get()));
  tls = absl::EqualsIgnoreCase(scheme, "rediss");
  if (!tls && !absl::EqualsIgnoreCase(scheme, "redis")) return BadUrl("the scheme is unknown");
  if (evhttp_uri_get_query(uri.get()) != nullptr || evhttp_uri_get_fragment(uri.get()) != nullptr) {
    return BadUrl("the URL takes nothing after ? or #");
  }

  const absl::string_view host = OrEmpty(evhttp_uri_get_host(uri.get()));
  address.host = std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  if (address.host.empty()) return BadUrl("the URL has no host");
  if (absl::StrContains(host, ',')) return BadUrl("one node of a cluster is enough");
  if (const int port = evhttp_uri_get_port(uri.get()); port >= 0) address.port = port;
  if (address.port == 0) return BadUrl("the port must be from 1 to 65535");

  const absl::string_view path = absl::StripPrefix(OrEmpty(evhttp_uri_get_path(uri.get())), "/");
  if (!path.empty() && (!absl::SimpleAtoi(path, &database) || database < 0)) {
    return BadUrl("the database must be a number");
  }

  const absl::string_view login = OrEmpty(evhttp_uri_get_userinfo(uri.get()));
  const std::pair<std::string, std::string> parts = absl::StrSplit(login, absl::MaxSplits(':', 1));
  user = PercentDecoded(parts.first);
  if (!parts.second.empty()) password = PercentDecoded(parts.second);
  return absl::OkStatus();
}

}  // namespace sluice
