#include "service/http/json.h"

#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "google/protobuf/util/json_util.h"

namespace sluice {

absl::Status ParseJson(absl::string_view json, google::protobuf::Message& message) {
  json = absl::StripAsciiWhitespace(WithoutByteOrderMark(json));
  if (!IsUtf8(json) || !absl::StartsWith(json, "{")) {
    return absl::InvalidArgumentError("the body must be a JSON object, in UTF-8");
  }
  const auto status =
      google::protobuf::util::JsonStringToMessage({json.data(), json.size()}, &message);
  if (status.ok()) return absl::OkStatus();
  // The cause's first line. The rest draws an arrow under an excerpt.
  const std::string cause(status.message());
  return absl::InvalidArgumentError(
      absl::StrCat("the body is not the JSON of ", message.GetDescriptor()->name(), ": ",
                   Truncated(cause.substr(0, cause.find('\n')), 200)));
}

std::string ToJson(const google::protobuf::Message& message, Defaults defaults) {
  google::protobuf::util::JsonPrintOptions options;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = defaults == Defaults::kPrint;
#else
  options.always_print_primitive_fields = defaults == Defaults::kPrint;
#endif
  std::string json;
  // Only a value outside its type's range can fail, and the server makes none.
  std::ignore = google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

}  // namespace sluice
