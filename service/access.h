#ifndef SLUICE_SERVICE_ACCESS_H_
#define SLUICE_SERVICE_ACCESS_H_

#include <array>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace sluice {

struct AccessOptions {
  // Paths, each empty if it is not configured.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
  std::string admin_token_file;
  bool allow_unauthenticated = false;
};

// What a call needs the right to do.
enum class Privilege { kNone, kDecide, kAdmin };

// Who can reach a listener: this machine alone (loopback or a Unix socket), or others too.
enum class Reach { kLocal, kOutside };

using TokenDigest = std::array<unsigned char, 32>;  // SHA-256.

// Who may do what. Client certificates are the listeners' business. Thread-safe.
class Access {
 public:
  explicit Access(AccessOptions options) : options_(std::move(options)) {}

  const AccessOptions& options() const { return options_; }

  // Reads the token files. After an error the old tokens stay in force.
  absl::Status LoadTokens();

  // Refuses a listener on `address`, named by `flag`, that strangers could use.
  absl::Status CheckListener(absl::string_view flag, absl::string_view address) const;

  // Checks the token of a call, which is empty if it has none. An admin token may also decide.
  // Returns UNAUTHENTICATED or PERMISSION_DENIED, and never quotes a token.
  absl::Status Check(Privilege privilege, Reach reach, absl::string_view token) const;

  // Whether any credential at all is configured.
  bool has_credentials() const;

 private:
  const AccessOptions options_;
  mutable std::shared_mutex mutex_;
  std::vector<TokenDigest> tokens_;
  std::vector<TokenDigest> admin_tokens_;
};

// The reach of "HOST:PORT" or "unix:PATH".
Reach ReachOf(absl::string_view address);

// The token of an `authorization` header, or empty if it is not "Bearer TOKEN".
absl::string_view BearerToken(absl::string_view authorization);

}  // namespace sluice

#endif  // SLUICE_SERVICE_ACCESS_H_
