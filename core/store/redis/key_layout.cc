#include "core/store/redis/key_layout.h"

#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace sluice::redis {
namespace {

constexpr size_t kSlots = 16'384;

// For each group, the least number whose slot is in the group's share of the slots.
const std::string& TagOf(size_t group) {
  static const auto* const tags = [] {
    auto* found = new std::array<std::string, kGroups>;
    for (size_t number = 0, missing = kGroups; missing > 0; ++number) {
      const std::string tag = absl::StrCat(number);
      std::string& first = (*found)[SlotOfTag(tag) / (kSlots / kGroups)];
      if (!first.empty()) continue;
      first = tag;
      --missing;
    }
    return found;
  }();
  return (*tags)[group];
}

}  // namespace

// CRC-16/XMODEM.
int SlotOfTag(absl::string_view tag) {
  uint32_t crc = 0;
  for (const unsigned char byte : tag) {
    crc ^= uint32_t{byte} << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc & 0x8000) != 0 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return static_cast<int>(crc % kSlots);
}

int SlotOfGroup(size_t group) { return SlotOfTag(TagOf(group)); }

// A caller's time must never reach counters that run on Redis's, so each clock has its own keys.
KeyLayout::KeyLayout(const RedisOptions& options)
    : start_(options.prefix + (options.caller_clock ? "v1c:{" : "v1:{")) {}

std::string KeyLayout::CounterKey(size_t group, const CounterId& id) const {
  const std::array<uint64_t, 2> words = {id.limit, id.client};
  const absl::string_view bytes(reinterpret_cast<const char*>(words.data()), sizeof words);
  return Key(group, absl::StrCat(static_cast<int>(id.algorithm), absl::WebSafeBase64Escape(bytes)));
}

std::string KeyLayout::Key(size_t group, absl::string_view name) const {
  return absl::StrCat(start_, TagOf(group), "}", name);
}

}  // namespace sluice::redis
