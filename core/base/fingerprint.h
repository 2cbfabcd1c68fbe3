#ifndef SLUICE_CORE_BASE_FINGERPRINT_H_
#define SLUICE_CORE_BASE_FINGERPRINT_H_

#include <array>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace sluice {

// The secret of the hash that stands for clients' names. Whoever lacks it cannot make two names
// share a counter.
using FingerprintKey = std::array<unsigned char, 16>;

FingerprintKey RandomFingerprintKey();

// SipHash-2-4.
uint64_t Fingerprint(const FingerprintKey& key, absl::string_view name);

// A stable id for the operator's own names and settings, which need no secret.
inline uint64_t StableId(absl::string_view bytes) { return Fingerprint({}, bytes); }

}  // namespace sluice

#endif  // SLUICE_CORE_BASE_FINGERPRINT_H_
