#include "service/http/grpc_wire.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <tuple>

#include "absl/strings/strip.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "service/api/methods.h"

namespace sluice {
namespace {

uint32_t StatedLength(absl::string_view body) {
  uint32_t length = 0;
  std::memcpy(&length, body.data() + 1, sizeof length);
  return ntohl(length);
}

}  // namespace

bool IsGrpcContentType(absl::string_view content_type) {
  if (!absl::ConsumePrefix(&content_type, "application/grpc")) return false;
  absl::ConsumePrefix(&content_type, "+proto");
  return content_type.empty() || content_type.front() == ';';
}

absl::Status CheckGrpcPrefix(absl::string_view body) {
  if (body.size() < kGrpcPrefixBytes) return absl::OkStatus();
  if (body[0] != 0) return CompressedError();
  if (StatedLength(body) <= kMaxMessageBytes) return absl::OkStatus();
  return absl::ResourceExhaustedError("the message is larger than " +
                                      FormatBytes(kMaxMessageBytes));
}

absl::Status CompressedError() {
  return absl::UnimplementedError("the server takes no compressed messages: turn compression off");
}

absl::StatusOr<absl::string_view> GrpcMessageOf(absl::string_view body) {
  SLUICE_RETURN_IF_ERROR(CheckGrpcPrefix(body));
  if (body.size() < kGrpcPrefixBytes || body.size() - kGrpcPrefixBytes != StatedLength(body)) {
    return MissingMessageError();
  }
  return body.substr(kGrpcPrefixBytes);
}

std::string GrpcBody(const google::protobuf::MessageLite& message) {
  const size_t size = message.ByteSizeLong();
  std::string body(kGrpcPrefixBytes + size, '\0');
  const uint32_t length = htonl(static_cast<uint32_t>(size));
  std::memcpy(&body[1], &length, sizeof length);
  std::ignore =
      message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(&body[kGrpcPrefixBytes]));
  return body;
}

std::optional<std::chrono::microseconds> ParseGrpcTimeout(absl::string_view text) {
  constexpr absl::string_view kUnits = "numSMH";
  constexpr Micros kLengths[] = {1, 1, kMillisecond, kSecond, kMinute, kHour};
  uint32_t count = 0;
  const auto [unit, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || text.end() - unit != 1 ||
      kUnits.find(*unit) == absl::string_view::npos) {
    return std::nullopt;
  }
  const Micros length = kLengths[kUnits.find(*unit)];
  const Micros whole = *unit == 'n' ? count / 1000 : count;
  return std::chrono::microseconds(std::min(whole, kCentury / length) * length);
}

}  // namespace sluice
