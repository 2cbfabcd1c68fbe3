#ifndef SLUICE_SERVICE_CERTIFICATES_H_
#define SLUICE_SERVICE_CERTIFICATES_H_

#include <openssl/x509.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "core/base/file.h"
#include "core/base/mutex.h"
#include "service/access_options.h"

namespace sluice {

// The TLS files as they last made sense together. Listeners read these private copies rather than
// the user's files, so a rotation that is broken or half done never reaches a handshake.
class Certificates {
 public:
  explicit Certificates(const AccessOptions& options) : options_(options) {}

  // Checks the files and, if they are good, replaces the copies. A certificate that is not valid
  // now does not replace one that is. For one thread at a time; the rest is thread-safe.
  absl::Status Load();

  // When the server's certificate expires, in seconds since 1970, or 0 if there is none.
  int64_t expiry() const { return expiry_; }

  // Checks a client's chain, in PEM, against the CA and the names in force. A handshake has checked
  // it too, but the CA may have changed since.
  absl::Status CheckClient(absl::string_view chain) const ABSL_LOCKS_EXCLUDED(mutex_);

  // Paths that stay the same once Load has succeeded, each empty if it is not configured: a PEM
  // file with both the chain and its key, and the client CA.
  std::string identity_path() const { return PathOf(identity_); }
  std::string client_ca_path() const { return PathOf(client_ca_); }

 private:
  static std::string PathOf(const Descriptor& file);

  const AccessOptions& options_;
  Descriptor identity_;
  Descriptor client_ca_;
  std::atomic<int64_t> expiry_ = 0;

  mutable Mutex mutex_;
  std::shared_ptr<X509_STORE> authorities_ ABSL_GUARDED_BY(mutex_);
  mutable absl::flat_hash_map<std::string, absl::Status> verdicts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_CERTIFICATES_H_
