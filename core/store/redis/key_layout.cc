#include "core/store/redis/key_layout.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/store/redis/client/slots.h"

namespace sluice::redis {
namespace {

constexpr size_t kMaxPrefixBytes = 128;

struct Tag {
  std::string text;
  int slot = 0;
};

// For each group, the least number whose slot is in the group's share of the slots.
const Tag& TagOf(size_t group) {
  static const auto* const tags = [] {
    auto* found = new std::array<Tag, kGroups>;
    for (size_t number = 0, missing = kGroups; missing > 0; ++number) {
      const std::string text = absl::StrCat(number);
      const int slot = SlotOfTag(text);
      Tag& first = (*found)[slot / (kSlots / kGroups)];
      if (!first.text.empty()) continue;
      first = {text, slot};
      --missing;
    }
    return found;
  }();
  return (*tags)[group];
}

}  // namespace

int SlotOfGroup(size_t group) { return TagOf(group).slot; }

// A brace would move a key to another slot.
absl::Status CheckPrefix(absl::string_view prefix) {
  const auto is_plain = [](char c) { return absl::ascii_isgraph(c) && c != '{' && c != '}'; };
  if (prefix.size() <= kMaxPrefixBytes && std::all_of(prefix.begin(), prefix.end(), is_plain)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("the key prefix ", Quoted(prefix),
                                                 " must be at most ", kMaxPrefixBytes,
                                                 " ASCII characters, with no spaces or braces"));
}

// A caller's time must never reach counters that run on Redis's, so each clock has its own keys.
KeyLayout::KeyLayout(const RedisOptions& options)
    : start_(options.prefix + (options.caller_clock ? "v1c:{" : "v1:{")) {}

std::string KeyLayout::CounterKey(size_t group, const CounterId& id) const {
  const std::array<uint64_t, 2> words = {id.limit, id.client};
  const absl::string_view bytes(reinterpret_cast<const char*>(words.data()), sizeof words);
  return Key(group, absl::StrCat(static_cast<int>(id.algorithm), absl::WebSafeBase64Escape(bytes)));
}

std::string KeyLayout::ReceiptKey(size_t group, absl::string_view id) const {
  return Key(group, absl::StrCat("receipt:", id));
}

std::string KeyLayout::Key(size_t group, absl::string_view name) const {
  return absl::StrCat(start_, TagOf(group).text, "}", name);
}

}  // namespace sluice::redis
