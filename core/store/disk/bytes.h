#ifndef SLUICE_CORE_STORE_DISK_BYTES_H_
#define SLUICE_CORE_STORE_DISK_BYTES_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/strings/string_view.h"

namespace sluice {

static_assert(std::endian::native == std::endian::little, "The files' integers are little-endian");

inline constexpr size_t kMaxVarintBytes = 10;

// Appends integers to a buffer that it keeps for reuse.
class ByteWriter {
 public:
  template <typename Integer>
  void Put(Integer value) {
    std::memcpy(Extend(sizeof value), &value, sizeof value);
  }
  // Seven bits a byte, the lowest first. A byte's top bit says that more follow.
  void PutVarint(uint64_t value) {
    char* next = Extend(kMaxVarintBytes);
    for (; value >= 0x80; value >>= 7) *next++ = static_cast<char>(value | 0x80);
    *next++ = static_cast<char>(value);
    size_ = next - buffer_.data();
  }
  // A varint with the sign in its lowest bit.
  void PutSigned(int64_t value) {
    PutVarint(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
  }
  void PutBytes(absl::string_view bytes) { bytes.copy(Extend(bytes.size()), bytes.size()); }
  void PutText(absl::string_view text) {
    Put(static_cast<uint32_t>(text.size()));
    PutBytes(text);
  }
  template <typename Integer>
  void Overwrite(size_t offset, Integer value) {
    std::memcpy(&buffer_[offset], &value, sizeof value);
  }

  size_t size() const { return size_; }
  absl::string_view bytes() const { return {buffer_.data(), size_}; }
  size_t capacity() const { return buffer_.size(); }
  void Clear() { size_ = 0; }

 private:
  char* Extend(size_t count) {
    if (size_ + count > buffer_.size()) [[unlikely]] {
      buffer_.resize(std::max<size_t>(256, 2 * (size_ + count)));
    }
    size_ += count;
    return buffer_.data() + size_ - count;
  }

  std::vector<char> buffer_;
  size_t size_ = 0;
};

// Reads what a ByteWriter wrote. Past the end it gives zeros, and ok() turns false.
class ByteReader {
 public:
  explicit ByteReader(absl::string_view bytes) : rest_(bytes) {}

  template <typename Integer>
  Integer Get() {
    Integer value{};
    const absl::string_view bytes = Take(sizeof value);
    if (ok_) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  uint64_t GetVarint() {
    uint64_t value = 0;
    const size_t most = std::min(kMaxVarintBytes, rest_.size());
    for (size_t i = 0; i < most; ++i) {
      const auto byte = static_cast<uint8_t>(rest_.data()[i]);
      value |= uint64_t{byte & 0x7fU} << 7 * i;
      if (byte >= 0x80) continue;
      rest_.remove_prefix(i + 1);
      return value;
    }
    ok_ = false;
    rest_ = {};
    return 0;
  }
  int64_t GetSigned() {
    const uint64_t value = GetVarint();
    return static_cast<int64_t>(value >> 1 ^ -(value & 1));
  }
  absl::string_view GetText() { return Take(Get<uint32_t>()); }
  absl::string_view Take(size_t count) {
    ok_ = ok_ && count <= rest_.size();
    if (!ok_) return rest_ = {};
    const absl::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }

  bool ok() const { return ok_; }
  size_t remaining() const { return rest_.size(); }
  bool at_end() const { return rest_.empty(); }

 private:
  absl::string_view rest_;
  bool ok_ = true;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_BYTES_H_
