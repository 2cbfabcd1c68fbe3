#include "service/certificates.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

constexpr size_t kMaxPemBytes = size_t{4} << 20;
constexpr size_t kMaxVerdicts = 16'384;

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

int64_t SecondsOf(const ASN1_TIME* time) {
  tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return timegm(&parts);
}

// UNAVAILABLE if it only has yet to begin, since a later try may succeed.
absl::Status CheckValidNow(const X509& certificate, const std::string& path) {
  const int64_t start = SecondsOf(X509_get0_notBefore(&certificate));
  const int64_t end = SecondsOf(X509_get0_notAfter(&certificate));
  const int64_t now = std::time(nullptr);
  if (start <= now && now < end) return absl::OkStatus();
  return {now < start ? absl::StatusCode::kUnavailable : absl::StatusCode::kInvalidArgument,
          absl::StrCat("--tls-cert ", Printable(path),
                       now < start ? ": it is not valid until " : ": it expired at ",
                       absl::FormatTime(absl::FromUnixSeconds(now < start ? start : end),
                                        absl::UTCTimeZone()))};
}

bool HasOneOf(const X509& certificate, const std::vector<std::string>& wanted) {
  const std::shared_ptr<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME& name = *sk_GENERAL_NAME_value(names.get(), i);
    if (name.type != GEN_DNS && name.type != GEN_URI) continue;
    const absl::string_view text(reinterpret_cast<const char*>(ASN1_STRING_get0_data(name.d.ia5)),
                                 ASN1_STRING_length(name.d.ia5));
    const auto matches = [&](const std::string& one) {
      return name.type == GEN_DNS ? absl::EqualsIgnoreCase(text, one) : text == one;
    };
    if (std::any_of(wanted.begin(), wanted.end(), matches)) return true;
  }
  return false;
}

absl::Status VerifyClient(absl::string_view pem, X509_STORE& authorities,
                          const std::vector<std::string>& names) {
  const std::shared_ptr<BIO> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                  BIO_free);
  const std::shared_ptr<STACK_OF(X509)> chain(
      sk_X509_new_null(), [](STACK_OF(X509) * all) { sk_X509_pop_free(all, X509_free); });
  while (X509* next = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) {
    sk_X509_push(chain.get(), next);
  }
  X509* own = sk_X509_value(chain.get(), 0);
  const std::shared_ptr<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  const bool is_trusted = own != nullptr &&
                          X509_STORE_CTX_init(check.get(), &authorities, own, chain.get()) == 1 &&
                          X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  if (!is_trusted) {
    return absl::UnauthenticatedError("the server no longer trusts this client certificate");
  }
  if (names.empty() || HasOneOf(*own, names)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "the client certificate has none of the names that the server's --tls-client-name admits");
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
  const X509& certificate = *SSL_CTX_get0_certificate(trial.get());
  if (absl::Status valid = CheckValidNow(certificate, options_.tls_cert); !valid.ok()) {
    if (expiry_ > std::time(nullptr)) return valid;
    Log(LogLevel::kWarning, absl::StrCat(valid.message(), ", so clients will refuse it"));
  }
  if (!options_.tls_client_ca.empty()) {
    SLUICE_ASSIGN_OR_RETURN(Descriptor client_ca, CopyInMemory({options_.tls_client_ca}));
    if (SSL_CTX_load_verify_locations(trial.get(), PathOf(client_ca).c_str(), nullptr) != 1) {
      return BadPem("--tls-client-ca", options_.tls_client_ca, "it holds no PEM certificate");
    }
    Replace(client_ca_, std::move(client_ca));
    X509_STORE* authorities = SSL_CTX_get_cert_store(trial.get());
    // The handshake has checked the dates, and a connection may outlast its certificate.
    X509_STORE_set_flags(authorities, X509_V_FLAG_NO_CHECK_TIME);
    X509_STORE_up_ref(authorities);
    const ScopedLock lock(mutex_);
    authorities_.reset(authorities, X509_STORE_free);
    verdicts_.clear();
  }
  expiry_ = SecondsOf(X509_get0_notAfter(&certificate));
  Replace(identity_, std::move(identity));
  return absl::OkStatus();
}

absl::Status Certificates::CheckClient(absl::string_view chain) const {
  const ScopedLock lock(mutex_);
  if (const auto known = verdicts_.find(chain); known != verdicts_.end()) return known->second;
  if (verdicts_.size() >= kMaxVerdicts) verdicts_.erase(verdicts_.begin());
  return verdicts_[chain] = VerifyClient(chain, *authorities_, options_.tls_client_names);
}

std::string Certificates::PathOf(const Descriptor& file) {
  return file.is_open() ? absl::StrCat("/proc/self/fd/", file.get()) : "";
}

}  // namespace sluice
