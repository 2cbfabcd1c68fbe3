#ifndef SLUICE_TESTS_SUPPORT_HTTP2_FRAMES_H_
#define SLUICE_TESTS_SUPPORT_HTTP2_FRAMES_H_

// HTTP/2 as bytes, for callers that must be cheaper than the server, or must misbehave.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::testing::http2 {

enum Type : uint8_t {
  kData = 0,
  kHeaders = 1,
  kReset = 3,
  kSettings = 4,
  kPing = 6,
  kGoAway = 7,
  kWindowUpdate = 8,
  kContinuation = 9
};
enum Flag : uint8_t { kEndStream = 1, kAck = 1, kEndHeaders = 4 };
enum Setting : uint16_t { kMaxStreams = 3, kInitialWindow = 4 };
inline constexpr uint32_t kCancel = 8;
inline constexpr size_t kFrameHeaderBytes = 9;

struct Frame {
  uint8_t type;
  uint8_t flags;
  uint32_t stream;
  std::string_view payload;
};

inline std::string BigEndian(uint32_t number, int bytes = 4) {
  std::string text(bytes, '\0');
  for (int i = bytes; i-- > 0; number >>= 8) text[i] = static_cast<char>(number);
  return text;
}

inline uint32_t NumberOf(std::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

inline void Append(const Frame& frame, std::string& out) {
  const size_t size = frame.payload.size();
  const size_t header[] = {size >> 16,         size >> 8,         size,
                           frame.type,         frame.flags,       frame.stream >> 24,
                           frame.stream >> 16, frame.stream >> 8, frame.stream};
  for (const size_t byte : header) out += static_cast<char>(byte);
  out += frame.payload;
}

inline std::string Bytes(const Frame& frame) {
  std::string bytes;
  Append(frame, bytes);
  return bytes;
}

// Takes a frame off the front, if all of it is there.
inline std::optional<Frame> TakeFrame(std::string_view& bytes) {
  if (bytes.size() < kFrameHeaderBytes) return std::nullopt;
  const size_t size = NumberOf(bytes.substr(0, 3));
  if (bytes.size() < kFrameHeaderBytes + size) return std::nullopt;
  const Frame frame = {static_cast<uint8_t>(bytes[3]), static_cast<uint8_t>(bytes[4]),
                       NumberOf(bytes.substr(5, 4)), bytes.substr(kFrameHeaderBytes, size)};
  bytes.remove_prefix(kFrameHeaderBytes + size);
  return frame;
}

// How a client begins, with so much room for each reply and all that there can be for the
// connection.
inline std::string Greeting(uint32_t window = 1 << 30) {
  return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" +
         Bytes({kSettings, 0, 0, BigEndian(kInitialWindow, 2) + BigEndian(window)}) +
         Bytes({kWindowUpdate, 0, 0, BigEndian(INT32_MAX - 65'535)});
}

using Fields = std::vector<std::pair<std::string, std::string>>;

inline Fields GrpcFields(const std::string& path, const Fields& more = {}) {
  Fields fields = {{":method", "POST"},
                   {":scheme", "http"},
                   {":path", path},
                   {":authority", "localhost"},
                   {"content-type", "application/grpc"},
                   {"te", "trailers"}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

// Names and values, each of under 127 bytes, in full. The peer remembers them, so that Repeated can
// stand for them until others are sent.
inline std::string Spelled(const Fields& fields) {
  std::string block;
  for (const auto& [name, value] : fields) {
    block.append(1, '\x40').append(BigEndian(static_cast<uint32_t>(name.size()), 1)).append(name);
    block.append(BigEndian(static_cast<uint32_t>(value.size()), 1)).append(value);
  }
  return block;
}
inline std::string Repeated(const Fields& fields) {
  constexpr size_t kNewestIndex = 62;
  std::string block;
  for (size_t age = fields.size(); age-- > 0;)
    block += static_cast<char>(0x80 | (kNewestIndex + age));
  return block;
}

inline std::string GrpcBody(const std::string& message) {
  return '\0' + BigEndian(static_cast<uint32_t>(message.size())) + message;
}

}  // namespace sluice::testing::http2

#endif  // SLUICE_TESTS_SUPPORT_HTTP2_FRAMES_H_
