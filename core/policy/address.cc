#include "core/policy/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cassert>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace sluice {
namespace {

constexpr std::array<uint8_t, 12> kV4Prefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

}  // namespace

std::optional<Network> Network::ParseAddress(absl::string_view text) {
  const bool is_v6 = absl::StrContains(text, ':');
  if (is_v6) {
    if (text.front() == '[' && text.back() == ']') text = text.substr(1, text.size() - 2);
    text = text.substr(0, text.find('%'));
  }
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || absl::StrContains(text, '\0')) return std::nullopt;
  std::copy(text.begin(), text.end(), terminated.begin());

  Network network;
  std::copy(kV4Prefix.begin(), kV4Prefix.end(), network.bytes_.begin());
  network.bytes_.back() = kAddressBits;
  uint8_t* address = &network.bytes_[is_v6 ? 0 : kV4Prefix.size()];
  if (inet_pton(is_v6 ? AF_INET6 : AF_INET, terminated.data(), address) != 1) return std::nullopt;
  return network;
}

std::optional<Network> Network::ParseRange(absl::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<Network> address = ParseAddress(text.substr(0, slash));
  if (!address || slash == absl::string_view::npos) return address;
  const int offset = absl::StrContains(text, ':') ? 0 : kV4Offset;
  int bits = 0;
  if (!absl::SimpleAtoi(text.substr(slash + 1), &bits) || bits < 0 ||
      bits > kAddressBits - offset) {
    return std::nullopt;
  }
  return address->Prefix(offset + bits);
}

Network Network::FromBytes(absl::string_view bytes) {
  assert(bytes.size() == kBytes && static_cast<uint8_t>(bytes.back()) <= kAddressBits);
  Network network;
  std::copy_n(bytes.begin(), kBytes, network.bytes_.begin());
  return network;
}

bool Network::is_v4() const {
  return std::equal(kV4Prefix.begin(), kV4Prefix.end(), bytes_.begin());
}

Network Network::Prefix(int bits) const {
  Network prefix;
  const int whole_bytes = bits / 8;
  std::copy_n(bytes_.begin(), whole_bytes, prefix.bytes_.begin());
  prefix.bytes_[whole_bytes] = static_cast<uint8_t>(bytes_[whole_bytes] & (0xff00 >> bits % 8));
  prefix.bytes_.back() = static_cast<uint8_t>(bits);
  return prefix;
}

std::string Network::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes_[is_v4() ? kV4Prefix.size() : 0], text.data(),
            text.size());
  if (bits() == kAddressBits) return text.data();
  return absl::StrCat(text.data(), "/", bits() - (is_v4() ? kV4Offset : 0));
}

}  // namespace sluice
