#include "service/certificates.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

constexpr size_t kMaxPemBytes = size_t{4} << 20;

// A file in this process's memory that holds the text of the files at `paths`.
absl::StatusOr<Descriptor> CopyInMemory(std::initializer_list<std::string> paths) {
  Descriptor copy(memfd_create("sluice-tls", MFD_CLOEXEC));
  for (const std::string& path : paths) {
    SLUICE_ASSIGN_OR_RETURN(std::string text, ReadFile(path, kMaxPemBytes));
    text = absl::StrCat(WithoutByteOrderMark(text), "\n");
    if (write(copy.get(), text.data(), text.size()) != static_cast<ssize_t>(text.size())) {
      return FileError("copy", path, errno);
    }
  }
  return copy;
}

// Keeps the number of `current`, and so its path.
void Replace(Descriptor& current, Descriptor next) {
  if (!current.is_open()) {
    current = std::move(next);
  } else {
    dup3(next.get(), current.get(), O_CLOEXEC);
  }
}

absl::Status BadPem(absl::string_view flag, const std::string& path, absl::string_view problem) {
  ERR_clear_error();
  return absl::InvalidArgumentError(absl::StrCat(flag, " ", Printable(path), ": ", problem));
}

}  // namespace

absl::Status Certificates::Load() {
  if (options_.tls_cert.empty()) return absl::OkStatus();
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> trial(SSL_CTX_new(TLS_server_method()),
                                                           SSL_CTX_free);
  // OpenSSL would otherwise ask for a passphrase on the terminal.
  SSL_CTX_set_default_passwd_cb(trial.get(), [](char*, int, int, void*) { return 0; });

  SLUICE_ASSIGN_OR_RETURN(Descriptor identity, CopyInMemory({options_.tls_cert, options_.tls_key}));
  const std::string path = PathOf(identity);
  if (SSL_CTX_use_certificate_chain_file(trial.get(), path.c_str()) != 1) {
    return BadPem("--tls-cert", options_.tls_cert, "it is not a usable PEM certificate chain");
  }
  if (SSL_CTX_use_PrivateKey_file(trial.get(), path.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(trial.get()) != 1) {
    return BadPem("--tls-key", options_.tls_key,
                  "it is not the certificate's private key, in PEM with no passphrase");
  }
  if (!options_.tls_client_ca.empty()) {
    SLUICE_ASSIGN_OR_RETURN(Descriptor client_ca, CopyInMemory({options_.tls_client_ca}));
    if (SSL_CTX_load_verify_locations(trial.get(), PathOf(client_ca).c_str(), nullptr) != 1) {
      return BadPem("--tls-client-ca", options_.tls_client_ca, "it holds no PEM certificate");
    }
    Replace(client_ca_, std::move(client_ca));
  }
  Replace(identity_, std::move(identity));
  return absl::OkStatus();
}

std::string Certificates::PathOf(const Descriptor& file) {
  return file.is_open() ? absl::StrCat("/proc/self/fd/", file.get()) : "";
}

}  // namespace sluice
