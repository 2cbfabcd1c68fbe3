#include "service/access.h"

#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/base/token_file.h"
#include "core/policy/address.h"

namespace sluice {
namespace {

// Digests all have one length, so comparing them reveals nothing of a token's.
TokenDigest DigestOf(absl::string_view token) {
  TokenDigest digest;
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(token.data()),
                     token.size());
  return digest;
}

bool ContainsInConstantTime(const std::vector<TokenDigest>& digests, const TokenDigest& digest) {
  bool found = false;
  for (const TokenDigest& known : digests) {
    found |= sodium_memcmp(known.data(), digest.data(), digest.size()) == 0;
  }
  return found;
}

absl::StatusOr<std::vector<TokenDigest>> ReadTokens(const std::string& path) {
  std::vector<TokenDigest> digests;
  if (path.empty()) return digests;
  SLUICE_ASSIGN_OR_RETURN(const std::vector<std::string> tokens, ReadTokenFile(path));
  for (const std::string& token : tokens) digests.push_back(DigestOf(token));
  return digests;
}

}  // namespace

absl::Status Access::LoadTokens() {
  SLUICE_ASSIGN_OR_RETURN(auto tokens, ReadTokens(options_.token_file));
  SLUICE_ASSIGN_OR_RETURN(auto admin_tokens, ReadTokens(options_.admin_token_file));
  const std::lock_guard lock(mutex_);
  tokens_ = std::move(tokens);
  admin_tokens_ = std::move(admin_tokens);
  return absl::OkStatus();
}

absl::Status Access::CheckListener(absl::string_view flag, absl::string_view address) const {
  if (!absl::StrContains(address, ':')) {
    return absl::InvalidArgumentError(absl::StrCat(
        flag, " ", Printable(address), ": give a host and a port, like 127.0.0.1:8080"));
  }
  if (ReachOf(address) == Reach::kLocal) return absl::OkStatus();
  if (options_.tls_client_ca.empty() && options_.token_file.empty() &&
      !options_.allow_unauthenticated) {
    return absl::FailedPreconditionError(
        absl::StrCat(flag, " ", Printable(address),
                     " is not a loopback address, so strangers could spend everyone's limits: add "
                     "--token-file or --tls-client-ca, or else --allow-unauthenticated"));
  }
  if (has_credentials() && options_.tls_cert.empty()) {
    Log(LogLevel::kWarning,
        absl::StrCat("tokens reach ", address, " unencrypted: add --tls-cert and --tls-key"));
  }
  return absl::OkStatus();
}

absl::Status Access::Check(Privilege privilege, Reach reach, absl::string_view token) const {
  if (privilege == Privilege::kNone) return absl::OkStatus();
  const bool admin = privilege == Privilege::kAdmin;
  if (admin ? reach == Reach::kLocal && !has_credentials() : options_.token_file.empty()) {
    return absl::OkStatus();
  }
  if (admin && options_.admin_token_file.empty()) {
    return absl::PermissionDeniedError(
        "this call needs an admin token, and the server has none: start it with "
        "--admin-token-file");
  }
  if (token.empty()) {
    return absl::UnauthenticatedError(absl::StrCat("this call needs ", admin ? "an admin" : "a",
                                                   " token: send `authorization: Bearer TOKEN`"));
  }
  const TokenDigest digest = DigestOf(token);
  const std::shared_lock lock(mutex_);
  const bool is_admin = ContainsInConstantTime(admin_tokens_, digest);
  const bool is_caller = ContainsInConstantTime(tokens_, digest);
  if (is_admin || (is_caller && !admin)) return absl::OkStatus();
  if (is_caller) return absl::PermissionDeniedError("this call needs an admin token");
  return absl::UnauthenticatedError("the token is not one that the server accepts");
}

bool Access::has_credentials() const {
  return !options_.tls_client_ca.empty() || !options_.token_file.empty() ||
         !options_.admin_token_file.empty();
}

Reach ReachOf(absl::string_view address) {
  if (absl::StartsWith(address, "unix:")) return Reach::kLocal;
  const absl::string_view host = address.substr(0, address.rfind(':'));
  const std::optional<Network> ip = Network::ParseAddress(host);
  const bool local = ip ? ip->ToString() == "::1" || absl::StartsWith(ip->ToString(), "127.")
                        : absl::EqualsIgnoreCase(host, "localhost");
  return local ? Reach::kLocal : Reach::kOutside;
}

absl::string_view BearerToken(absl::string_view authorization) {
  constexpr absl::string_view kScheme = "bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) return {};
  return absl::StripAsciiWhitespace(authorization.substr(kScheme.size()));
}

}  // namespace sluice
