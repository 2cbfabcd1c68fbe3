#ifndef SLUICE_SERVICE_HTTP_JSON_H_
#define SLUICE_SERVICE_HTTP_JSON_H_

// Messages in Protobuf's JSON form. Protobuf's own converter takes several times as long as all the
// rest of a request, and has no bound on a list. These cover the types that the API uses.

#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace sluice {

using Json = nlohmann::ordered_json;

// Fills an empty message. An unknown field is INVALID_ARGUMENT, as is anything malformed.
absl::Status ParseJson(absl::string_view json, google::protobuf::Message& message);

// Whether fields that hold false, 0 or nothing are written.
enum class Defaults { kPrint, kOmit };

Json ToJson(const google::protobuf::Message& message, Defaults defaults = Defaults::kPrint);

// The text of a value, and a line break.
std::string JsonLine(const Json& value);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_JSON_H_
