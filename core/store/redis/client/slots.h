#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_SLOTS_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_SLOTS_H_

#include <cstdint>

#include "absl/strings/string_view.h"

namespace sluice::redis {

inline constexpr int kSlots = 16'384;

// The slot that Redis Cluster gives a key with this hash tag, by CRC-16/XMODEM.
inline int SlotOfTag(absl::string_view tag) {
  uint32_t crc = 0;
  for (const unsigned char byte : tag) {
    crc ^= uint32_t{byte} << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc & 0x8000) != 0 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return static_cast<int>(crc % kSlots);
}

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_SLOTS_H_
