// Protobuf's JSON form of messages.

#ifndef SLUICE_SERVICE_HTTP_JSON_H_
#define SLUICE_SERVICE_HTTP_JSON_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace sluice {

// An unknown field is INVALID_ARGUMENT, as is anything malformed.
absl::Status ParseJson(absl::string_view json, google::protobuf::Message& message);

// Whether fields that hold false, 0 or nothing are written.
enum class Defaults { kPrint, kOmit };

std::string ToJson(const google::protobuf::Message& message, Defaults defaults = Defaults::kPrint);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_JSON_H_
