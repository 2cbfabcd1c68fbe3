#ifndef SLUICE_SERVICE_ACCESS_H_
#define SLUICE_SERVICE_ACCESS_H_

#include <array>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/base/fingerprint.h"
#include "core/base/mutex.h"
#include "service/access_options.h"
#include "service/certificates.h"

namespace sluice {

// What a call needs the right to do.
enum class Privilege { kNone, kDecide, kAdmin };

// Who can reach a listener: this machine alone (loopback or a Unix socket), or others too.
enum class Reach { kLocal, kOutside };

// What a call shows of who makes it. Each part is empty if it has none.
struct Credentials {
  absl::string_view token;
  absl::string_view certificates;  // The client's own and then the rest of its chain, in PEM.
};

// Who may do what. Thread-safe.
class Access {
 public:
  explicit Access(AccessOptions options);

  const AccessOptions& options() const { return options_; }
  Certificates& certificates() { return certificates_; }
  const Certificates& certificates() const { return certificates_; }

  // Reads the token files. After an error the old tokens stay in force.
  absl::Status LoadTokens();

  // Refuses a listener on `address`, named by `flag`, that strangers could use.
  absl::Status CheckListener(absl::string_view flag, absl::string_view address) const;

  // Checks a call, by the files as they are now. An admin token may also decide.
  // Returns UNAUTHENTICATED or PERMISSION_DENIED, and never quotes a token.
  absl::Status Check(Privilege privilege, Reach reach, const Credentials& credentials) const;

  // Whether any credential at all is configured.
  bool has_credentials() const;

 private:
  using TokenDigest = std::array<unsigned char, 16>;
  using Tokens = absl::flat_hash_map<TokenDigest, Privilege>;

  TokenDigest DigestOf(absl::string_view token) const;
  Privilege PrivilegeOf(absl::string_view token) const ABSL_LOCKS_EXCLUDED(lock_);

  const AccessOptions options_;
  Certificates certificates_{options_};
  const FingerprintKey digest_key_;
  mutable BriefLock lock_;
  Tokens tokens_ ABSL_GUARDED_BY(lock_);
};

// The reach of "HOST:PORT" or "unix:PATH".
Reach ReachOf(absl::string_view address);

// The token of an `authorization` header, or empty if it is not "Bearer TOKEN".
absl::string_view BearerToken(absl::string_view authorization);

}  // namespace sluice

#endif  // SLUICE_SERVICE_ACCESS_H_
