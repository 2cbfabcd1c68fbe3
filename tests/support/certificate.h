#ifndef SLUICE_TESTS_SUPPORT_CERTIFICATE_H_
#define SLUICE_TESTS_SUPPORT_CERTIFICATE_H_

#include <stdexcept>
#include <string>

#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {

// The paths of two PEM files.
struct Certificate {
  std::string cert;
  std::string key;
};

// A new certificate for 127.0.0.1 and for the host `name`. It is self-signed, so it is its own CA.
inline Certificate MakeCertificate(const TempDir& folder, const std::string& name,
                                   const std::string& curve = "P-256") {
  Certificate made = {folder.Path(name + ".pem"), folder.Path(name + ".key")};
  const Finished openssl =
      RunToEnd({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                "ec_paramgen_curve:" + curve, "-nodes", "-subj", "/CN=" + name, "-addext",
                "subjectAltName=IP:127.0.0.1,URI:spiffe://test/" + name + ",DNS:" + name, "-out",
                made.cert, "-keyout", made.key});
  if (openssl.exit_code != 0) throw std::runtime_error("openssl failed: " + openssl.err);
  return made;
}

// Signs it again so that it expired yesterday.
inline void Expire(const Certificate& certificate) {
  const Finished openssl = RunToEnd({"openssl", "x509", "-in", certificate.cert, "-signkey",
                                     certificate.key, "-days", "-1", "-out", certificate.cert});
  if (openssl.exit_code != 0) throw std::runtime_error("openssl failed: " + openssl.err);
}

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_CERTIFICATE_H_
