#include "service/access.h"

#include <sodium/crypto_shorthash_siphash24.h>

#include <optional>
#include <utility>
#include <vector>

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

Access::Access(AccessOptions options)
    : options_(std::move(options)), digest_key_(RandomFingerprintKey()) {}

// Tokens are looked up by a hash under a secret key, so the time that takes says nothing of them.
Access::TokenDigest Access::DigestOf(absl::string_view token) const {
  TokenDigest digest;
  crypto_shorthash_siphashx24(digest.data(), reinterpret_cast<const unsigned char*>(token.data()),
                              token.size(), digest_key_.data());
  return digest;
}

Privilege Access::PrivilegeOf(absl::string_view token) const {
  const TokenDigest digest = DigestOf(token);
  const ScopedLock lock(lock_);
  const auto found = tokens_.find(digest);
  return found == tokens_.end() ? Privilege::kNone : found->second;
}

absl::Status Access::LoadTokens() {
  Tokens tokens;
  for (const auto& [path, privilege] : {std::pair{options_.token_file, Privilege::kDecide},
                                        {options_.admin_token_file, Privilege::kAdmin}}) {
    if (path.empty()) continue;
    SLUICE_ASSIGN_OR_RETURN(const std::vector<std::string> listed, ReadTokenFile(path));
    for (const std::string& token : listed) tokens[DigestOf(token)] = privilege;
  }
  const ScopedLock lock(lock_);
  tokens_.swap(tokens);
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

absl::Status Access::Check(Privilege privilege, Reach reach, const Credentials& credentials) const {
  if (!options_.tls_client_ca.empty()) {
    SLUICE_RETURN_IF_ERROR(certificates_.CheckClient(credentials.certificates));
  }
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
  if (credentials.token.empty()) {
    return absl::UnauthenticatedError(absl::StrCat("this call needs ", admin ? "an admin" : "a",
                                                   " token: send `authorization: Bearer TOKEN`"));
  }
  const Privilege held = PrivilegeOf(credentials.token);
  if (held >= privilege) return absl::OkStatus();
  if (held != Privilege::kNone)
    return absl::PermissionDeniedError("this call needs an admin token");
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
