#ifndef SLUICE_CORE_STORE_OVERRIDE_TAG_H_
#define SLUICE_CORE_STORE_OVERRIDE_TAG_H_

#include <xxhash.h>

#include <cstdint>

#include "absl/strings/string_view.h"

namespace sluice {

// Release 0.1.0 kept an overridden client's counters apart, under this hash of the override's
// entry: a name, or a Network's bytes. Only the migrations of the disk and Redis stores need it.
inline uint64_t OverrideTag(absl::string_view entry) {
  return XXH3_64bits(entry.data(), entry.size()) | 1;
}

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_OVERRIDE_TAG_H_
