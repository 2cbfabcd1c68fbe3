#ifndef SLUICE_CORE_POLICY_ADDRESS_H_
#define SLUICE_CORE_POLICY_ADDRESS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace sluice {

// An IP address or a range of them. IPv4 is held in its IPv6-mapped form, so every spelling of an
// address gives the same value.
class Network {
 public:
  // One address, IPv4 or IPv6, the latter with or without brackets or a zone.
  static std::optional<Network> ParseAddress(absl::string_view text);
  // An address, or a CIDR range such as "10.0.0.0/8".
  static std::optional<Network> ParseRange(absl::string_view text);

  // The inverse of bytes().
  static Network FromBytes(absl::string_view bytes);

  bool is_v4() const;
  // The length of the prefix, out of 128 for either family.
  int bits() const { return bytes_.back(); }
  // The range of this address's first `bits` bits, out of 128.
  Network Prefix(int bits) const;
  // Whether Prefix(bits) is a range that this is in. A short IPv6 range such as ::/0 holds the
  // mapped IPv4 addresses, but is not meant for them.
  bool HasPrefix(int bits) const { return bits <= this->bits() && (bits >= kV4Offset || !is_v4()); }

  // Equal exactly when the networks are. Valid while this object lives.
  absl::string_view bytes() const {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }
  std::string ToString() const;

  // What an IPv4 prefix length gains in the mapped form.
  static constexpr int kV4Offset = 96;
  static constexpr int kAddressBits = 128;
  static constexpr size_t kBytes = 17;

 private:
  std::array<uint8_t, kBytes> bytes_{};  // The address, then the prefix length.
};

}  // namespace sluice

#endif  // SLUICE_CORE_POLICY_ADDRESS_H_
