#include "core/store/redis/options.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

using Halves = std::pair<absl::string_view, absl::string_view>;

constexpr int kRedisPort = 6379;
constexpr int kSentinelPort = 26'379;
constexpr absl::string_view kMalformedUrl =
    "the URL is malformed, or its password needs percent-encoding";

Halves SplitAt(absl::string_view text, absl::string_view separator) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

absl::Status BadUrl(absl::string_view fault) {
  return absl::InvalidArgumentError(
      absl::StrCat(fault,
                   ": write redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE] or "
                   "redis+sentinel://HOST:PORT,HOST:PORT/NAME, with rediss for TLS"));
}

absl::StatusOr<RedisAddress> ReadAddress(absl::string_view text, int usual_port) {
  const bool is_bracketed = absl::ConsumePrefix(&text, "[");
  const size_t end = std::min(text.find(is_bracketed ? ']' : ':'), text.size());
  RedisAddress address = {std::string(text.substr(0, end)), usual_port};
  if (address.host.empty()) return BadUrl("the URL has no host");
  text.remove_prefix(end);
  if ((is_bracketed && !absl::ConsumePrefix(&text, "]")) ||
      !(text.empty() || absl::ConsumePrefix(&text, ":"))) {
    return BadUrl(kMalformedUrl);
  }
  if (text.empty()) return address;
  if (!absl::SimpleAtoi(text, &address.port) || address.port < 1 || address.port > 65'535) {
    return BadUrl("the port must be from 1 to 65535");
  }
  return address;
}

absl::Status ReadLogin(absl::string_view text, RedisLogin& login) {
  const std::optional<std::string> user = PercentDecoded(SplitAt(text, ":").first);
  const std::optional<std::string> password = PercentDecoded(SplitAt(text, ":").second);
  if (!user || !password) return BadUrl(kMalformedUrl);
  login.user = *user;
  if (!password->empty()) login.password = *password;
  return absl::OkStatus();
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
  const std::string start = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const absl::string_view scheme = absl::StripSuffix(SplitAt(start, ":").first, "+sentinel");
  return absl::StrContains(start, ':') && (scheme == "redis" || scheme == "rediss");
}

absl::Status RedisOptions::SetUrl(absl::string_view url) {
  if (!IsRedisUrl(url)) return BadUrl("the scheme is unknown");
  const auto [scheme, rest] = SplitAt(absl::StripAsciiWhitespace(url), "://");
  tls = absl::StartsWithIgnoreCase(scheme, "rediss");
  const bool has_sentinels = absl::EndsWithIgnoreCase(scheme, "+sentinel");
  if (rest.find_first_of("?#") != absl::string_view::npos) {
    return BadUrl("the URL takes nothing after ? or #");
  }
  auto [hosts, path] = SplitAt(rest, "/");
  if (!std::all_of(rest.begin(), rest.end(), absl::ascii_isgraph) || absl::StrContains(path, '@') ||
      std::count(hosts.begin(), hosts.end(), '@') > 1) {
    return BadUrl(kMalformedUrl);
  }
  if (absl::StrContains(hosts, '@')) {
    SLUICE_RETURN_IF_ERROR(ReadLogin(SplitAt(hosts, "@").first, login));
    hosts = SplitAt(hosts, "@").second;
  }
  if (hosts.empty()) return BadUrl("the URL has no host");
  addresses.clear();
  for (const absl::string_view host : absl::StrSplit(hosts, ',')) {
    SLUICE_ASSIGN_OR_RETURN(addresses.emplace_back(),
                            ReadAddress(host, has_sentinels ? kSentinelPort : kRedisPort));
  }
  if (has_sentinels) {
    primary_name = PercentDecoded(SplitAt(path, "/").first).value_or("");
    if (primary_name.empty()) return BadUrl("the URL must end in the name that the Sentinels use");
    path = SplitAt(path, "/").second;
  } else if (addresses.size() > 1) {
    return BadUrl("one node of a cluster is enough");
  }
  if (!path.empty() && (!absl::SimpleAtoi(path, &login.database) || login.database < 0)) {
    return BadUrl("the database must be a number");
  }
  return absl::OkStatus();
}

std::string RedisOptions::Describe() const {
  if (primary_name.empty()) return "Redis at " + Printable(addresses.front().ToString());
  return absl::StrCat("the Redis that Sentinel calls ", Quoted(primary_name));
}

}  // namespace sluice
