#include <google/protobuf/util/time_util.h>
#include <simdjson.h>

#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "service/api/message_call.h"
#include "service/http/json.h"

namespace sluice {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Element = simdjson::dom::element;

// A parser keeps many times the size of its largest text.
constexpr size_t kMaxKeptJsonBytes = size_t{64} << 10;

std::optional<absl::string_view> TextOf(Element value) {
  std::string_view text;
  if (value.get(text) != simdjson::SUCCESS) return std::nullopt;
  return absl::string_view(text.data(), text.size());
}

// A whole number may be in quotes, or be written as 1.0 or 1e3.
template <typename Integer>
std::optional<Integer> IntegerOf(Element value) {
  Integer integer = 0;
  if (const auto text = TextOf(value)) {
    return absl::SimpleAtoi(*text, &integer) ? std::optional(integer) : std::nullopt;
  }
  const auto if_in_range = [](auto wide) {
    return std::in_range<Integer>(wide) ? std::optional(static_cast<Integer>(wide)) : std::nullopt;
  };
  if (value.is_int64()) return if_in_range(value.get_int64().value_unsafe());
  if (value.is_uint64()) return if_in_range(value.get_uint64().value_unsafe());
  double real = 0;
  if (value.get(real) != simdjson::SUCCESS || real != std::trunc(real) || std::abs(real) > 0x1p53) {
    return std::nullopt;
  }
  return if_in_range(static_cast<int64_t>(real));
}

std::optional<bool> BoolOf(Element value) {
  if (value.is_bool()) return value.get_bool().value_unsafe();
  if (TextOf(value) == "true" || TextOf(value) == "false") return TextOf(value) == "true";
  return std::nullopt;
}

std::optional<int> EnumOf(Element value, const google::protobuf::EnumDescriptor& type) {
  const auto* named = type.FindValueByName(absl::AsciiStrToUpper(TextOf(value).value_or("")));
  return named != nullptr ? named->number() : IntegerOf<int>(value);
}

const FieldDescriptor* FieldNamed(const Descriptor& type, std::string_view name) {
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->json_name() == name || type.field(i)->name() == name) return type.field(i);
  }
  return nullptr;
}

absl::Status Expected(const FieldDescriptor& field, absl::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat(field.name(), ": expected ", what));
}

absl::Status ReadScalar(Element value, const FieldDescriptor& field, Message& message) {
  using google::protobuf::Reflection;
  const Reflection& reflection = *message.GetReflection();
  const auto set = [&](auto setter, auto read, absl::string_view what = "a whole number in range") {
    if (!read) return Expected(field, what);
    (reflection.*setter)(&message, &field, *read);
    return absl::OkStatus();
  };
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT64:
      return set(&Reflection::SetInt64, IntegerOf<int64_t>(value));
    case FieldDescriptor::CPPTYPE_UINT32:
      return set(&Reflection::SetUInt32, IntegerOf<uint32_t>(value));
    case FieldDescriptor::CPPTYPE_UINT64:
      return set(&Reflection::SetUInt64, IntegerOf<uint64_t>(value));
    case FieldDescriptor::CPPTYPE_BOOL:
      return set(&Reflection::SetBool, BoolOf(value), "true or false");
    case FieldDescriptor::CPPTYPE_ENUM:
      return set(&Reflection::SetEnumValue, EnumOf(value, *field.enum_type()), "one of its names");
    case FieldDescriptor::CPPTYPE_STRING:
      break;
    default:
      return absl::InternalError(absl::StrCat(field.name(), ": its type cannot be read from JSON"));
  }
  const std::optional<absl::string_view> text = TextOf(value);
  if (!text) return Expected(field, "a string");
  // Over HTTP a line break in a name is a stray one from a file or a header, or an attack.
  if (field.name() == "client" && text->find_first_of("\r\n") != absl::string_view::npos) {
    return absl::InvalidArgumentError(absl::StrCat("client: ", Quoted(*text), " has a line break"));
  }
  reflection.SetString(&message, &field, std::string(*text));
  return absl::OkStatus();
}

absl::Status ReadObject(simdjson::dom::object object, Message& message);

absl::Status ReadMessage(Element value, const FieldDescriptor& field, Message& message) {
  const Descriptor& type = *field.message_type();
  if (type.well_known_type() == Descriptor::WELLKNOWNTYPE_UINT64VALUE) {
    return ReadScalar(value, *type.field(0), message);
  }
  if (type.well_known_type() == Descriptor::WELLKNOWNTYPE_TIMESTAMP) {
    const bool is_time = google::protobuf::util::TimeUtil::FromString(
        std::string(TextOf(value).value_or("")),
        static_cast<google::protobuf::Timestamp*>(&message));
    return is_time ? absl::OkStatus() : Expected(field, "a time like \"2026-01-01T00:00:00Z\"");
  }
  if (!value.is_object()) return Expected(field, "an object");
  return ReadObject(value.get_object().value_unsafe(), message);
}

absl::Status ReadField(Element value, const FieldDescriptor& field, Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (field.message_type() == nullptr) return ReadScalar(value, field, message);
  if (!field.is_repeated())
    return ReadMessage(value, field, *reflection.MutableMessage(&message, &field));
  simdjson::dom::array items;
  if (value.get(items) != simdjson::SUCCESS) return Expected(field, "a list");
  SLUICE_RETURN_IF_ERROR(
      CheckListSize(field, reflection.FieldSize(message, &field) + items.size()));
  for (const Element item : items) {
    SLUICE_RETURN_IF_ERROR(ReadMessage(item, field, *reflection.AddMessage(&message, &field)));
  }
  return absl::OkStatus();
}

absl::Status ReadObject(simdjson::dom::object object, Message& message) {
  const Descriptor& type = *message.GetDescriptor();
  for (const auto [name, value] : object) {
    const FieldDescriptor* field = FieldNamed(type, name);
    if (field == nullptr) {
      return absl::InvalidArgumentError(absl::StrCat(Quoted({name.data(), name.size()}), ": ",
                                                     type.name(), " has no such field"));
    }
    if (!value.is_null()) SLUICE_RETURN_IF_ERROR(ReadField(value, *field, message));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ParseJson(absl::string_view json, Message& message) {
  json = absl::StripAsciiWhitespace(WithoutByteOrderMark(json));
  if (!absl::StartsWith(json, "{")) {
    return absl::InvalidArgumentError("the body must be a JSON object, in UTF-8");
  }
  thread_local simdjson::dom::parser kept;
  simdjson::dom::parser passing;
  simdjson::dom::parser& parser = json.size() <= kMaxKeptJsonBytes ? kept : passing;
  simdjson::dom::object object;
  if (const simdjson::error_code error = parser.parse(json.data(), json.size()).get(object)) {
    return absl::InvalidArgumentError(absl::StrCat("the body is not the JSON of ",
                                                   message.GetDescriptor()->name(), ": ",
                                                   simdjson::error_message(error)));
  }
  return ReadObject(object, message);
}

}  // namespace sluice
