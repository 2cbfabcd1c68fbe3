#include "tests/support/http2_client.h"

#include <nghttp2/nghttp2.h>

#include <stdexcept>

namespace sluice::testing {
namespace {

constexpr size_t kFrameBytes = 16'384;

// An integer with a prefix of 7 bits, and then the text.
std::string Literal(const std::string& text) {
  if (text.size() < 127) return static_cast<char>(text.size()) + text;
  std::string length = "\x7f";
  size_t rest = text.size() - 127;
  for (; rest >= 128; rest >>= 7) length += static_cast<char>(rest | 128);
  return length + static_cast<char>(rest) + text;
}

}  // namespace

Http2Client::Http2Client(const std::string& address, uint32_t window) : connection_(address) {
  nghttp2_hd_inflate_new(&inflater_);
  Send(http2::Greeting(window));
  Ping();
}

Http2Client::~Http2Client() { nghttp2_hd_inflate_del(inflater_); }

std::string Http2Client::Headers(const http2::Fields& fields, bool ends) {
  std::string block;
  for (const auto& [name, value] : fields) block += '\0' + Literal(name) + Literal(value);
  next_stream_ += 2;
  std::string bytes;
  for (size_t at = 0; at < block.size(); at += kFrameBytes) {
    const int flags = (at == 0 && ends ? http2::kEndStream : 0) |
                      (at + kFrameBytes >= block.size() ? http2::kEndHeaders : 0);
    http2::Append({at == 0 ? http2::kHeaders : http2::kContinuation, static_cast<uint8_t>(flags),
                   latest_stream(), std::string_view(block).substr(at, kFrameBytes)},
                  bytes);
  }
  return bytes;
}

std::string Http2Client::Data(std::string_view body, bool ends) const {
  std::string bytes;
  for (; body.size() > kFrameBytes; body.remove_prefix(kFrameBytes)) {
    http2::Append({http2::kData, 0, latest_stream(), body.substr(0, kFrameBytes)}, bytes);
  }
  return bytes + http2::Bytes({http2::kData, static_cast<uint8_t>(ends ? http2::kEndStream : 0),
                               latest_stream(), body});
}

std::string Http2Client::Call(const std::string& path, const std::string& message,
                              const http2::Fields& more) {
  const std::string headers = Headers(http2::GrpcFields(path, more));
  return headers + Data(http2::GrpcBody(message));
}

bool Http2Client::ReadUntil(const std::function<bool()>& condition) {
  while (!condition()) {
    const std::string more = connection_.ReceiveSome();
    if (more.empty()) return false;
    received_ += more;
    std::string_view rest = received_;
    while (const std::optional<http2::Frame> frame = http2::TakeFrame(rest)) Handle(*frame);
    received_.erase(0, received_.size() - rest.size());
  }
  return true;
}

Http2Client::Reply Http2Client::Await(uint32_t stream) {
  ReadUntil([&] { return replies[stream].is_over; });
  return replies[stream];
}

bool Http2Client::Ping() {
  Send(http2::Bytes({http2::kPing, 0, 0, "12345678"}));
  return ReadUntil([this, before = pings_answered_] { return pings_answered_ > before; });
}

void Http2Client::Handle(const http2::Frame& frame) {
  const bool is_ack = (frame.flags & http2::kAck) != 0;
  if (frame.type == http2::kSettings && !is_ack)
    Send(http2::Bytes({http2::kSettings, http2::kAck, 0, ""}));
  if (frame.type == http2::kPing) ++(is_ack ? pings_answered_ : pings_received);
  if (frame.type == http2::kGoAway)
    last_streams.push_back(http2::NumberOf(frame.payload.substr(0, 4)));
  if (frame.stream == 0 || frame.type == http2::kWindowUpdate) return;
  Reply& reply = replies[frame.stream];
  reply.was_reset |= frame.type == http2::kReset;
  reply.is_over |= reply.was_reset || (frame.flags & http2::kEndStream) != 0;
  if (frame.type == http2::kData) reply.body += frame.payload;
  if (frame.type != http2::kHeaders) return;
  ++reply.header_blocks;
  int flags = 0;
  for (std::string_view block = frame.payload; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
    nghttp2_nv field;
    flags = 0;
    const ssize_t used = nghttp2_hd_inflate_hd2(
        inflater_, &field, &flags, reinterpret_cast<const uint8_t*>(block.data()), block.size(), 1);
    if (used < 0) throw std::runtime_error("the server's headers are malformed");
    block.remove_prefix(used);
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
    reply.fields[{field.name, field.name + field.namelen}] = {field.value,
                                                              field.value + field.valuelen};
  }
  nghttp2_hd_inflate_end_headers(inflater_);
}

}  // namespace sluice::testing
