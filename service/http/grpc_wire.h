#ifndef SLUICE_SERVICE_HTTP_GRPC_WIRE_H_
#define SLUICE_SERVICE_HTTP_GRPC_WIRE_H_

// How gRPC puts a call in an HTTP/2 request.

#include <google/protobuf/message_lite.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sluice {

// Before each message: whether it is compressed (1 byte), and its length (4).
inline constexpr size_t kGrpcPrefixBytes = 5;

bool IsGrpcContentType(absl::string_view content_type);

// Checks the prefix of a request's body, if that much of it has come.
absl::Status CheckGrpcPrefix(absl::string_view body);
absl::Status CompressedError();
// The one message of a whole body.
absl::StatusOr<absl::string_view> GrpcMessageOf(absl::string_view body);
std::string GrpcBody(const google::protobuf::MessageLite& message);

// The value of `grpc-timeout`, such as "20m". None if it is malformed.
std::optional<std::chrono::microseconds> ParseGrpcTimeout(absl::string_view text);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_GRPC_WIRE_H_
