#ifndef SLUICE_SERVICE_CERTIFICATES_H_
#define SLUICE_SERVICE_CERTIFICATES_H_

#include <string>

#include "absl/status/status.h"
#include "core/base/file.h"
#include "service/access.h"

namespace sluice {

// The TLS files as they last made sense together. Listeners read these private copies rather than
// the user's files, so a rotation that is broken or half done never reaches a handshake.
class Certificates {
 public:
  explicit Certificates(const AccessOptions& options) : options_(options) {}

  // Checks the files and, if they are good, replaces the copies. Not thread-safe.
  absl::Status Load();

  // Paths that stay the same once Load has succeeded, each empty if it is not configured: a PEM
  // file with both the chain and its key, and the client CA.
  std::string identity_path() const { return PathOf(identity_); }
  std::string client_ca_path() const { return PathOf(client_ca_); }

 private:
  static std::string PathOf(const Descriptor& file);

  const AccessOptions& options_;
  Descriptor identity_;
  Descriptor client_ca_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_CERTIFICATES_H_
