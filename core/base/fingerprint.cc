#include "core/base/fingerprint.h"

#include <sodium/crypto_shorthash_siphash24.h>
#include <sodium/randombytes.h>

namespace sluice {

FingerprintKey RandomFingerprintKey() {
  FingerprintKey key;
  randombytes_buf(key.data(), key.size());
  return key;
}

uint64_t Fingerprint(const FingerprintKey& key, absl::string_view name) {
  uint64_t fingerprint;
  crypto_shorthash_siphash24(reinterpret_cast<unsigned char*>(&fingerprint),
                             reinterpret_cast<const unsigned char*>(name.data()), name.size(),
                             key.data());
  return fingerprint;
}

}  // namespace sluice
