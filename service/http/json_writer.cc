#include <google/protobuf/util/time_util.h>

#include <string>

#include "absl/strings/escaping.h"
#include "service/http/json.h"

namespace sluice {
namespace {

Json ValueOf(const google::protobuf::Message& message,
             const google::protobuf::FieldDescriptor& field, Defaults defaults) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (field.is_repeated()) {
    Json items = Json::array();
    for (int i = 0; i < reflection.FieldSize(message, &field); ++i) {
      items.push_back(ToJson(reflection.GetRepeatedMessage(message, &field, i), defaults));
    }
    return items;
  }
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return reflection.GetInt32(message, &field);
    case Field::CPPTYPE_UINT32:
      return reflection.GetUInt32(message, &field);
    case Field::CPPTYPE_INT64:
      return std::to_string(reflection.GetInt64(message, &field));
    case Field::CPPTYPE_UINT64:
      return std::to_string(reflection.GetUInt64(message, &field));
    case Field::CPPTYPE_FLOAT:
      return reflection.GetFloat(message, &field);
    case Field::CPPTYPE_DOUBLE:
      return reflection.GetDouble(message, &field);
    case Field::CPPTYPE_BOOL:
      return reflection.GetBool(message, &field);
    case Field::CPPTYPE_ENUM:
      return reflection.GetEnum(message, &field)->name();
    case Field::CPPTYPE_STRING:
      return field.type() == Field::TYPE_BYTES
                 ? absl::Base64Escape(reflection.GetString(message, &field))
                 : reflection.GetString(message, &field);
    case Field::CPPTYPE_MESSAGE:
      return ToJson(reflection.GetMessage(message, &field), defaults);
  }
  return nullptr;
}

}  // namespace

Json ToJson(const google::protobuf::Message& message, Defaults defaults) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  if (type.well_known_type() == google::protobuf::Descriptor::WELLKNOWNTYPE_DURATION) {
    return google::protobuf::util::TimeUtil::ToString(
        static_cast<const google::protobuf::Duration&>(message));
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  Json::object_t object;
  object.reserve(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) {
    const google::protobuf::FieldDescriptor& field = *type.field(i);
    const bool is_written = (defaults == Defaults::kPrint && !field.has_presence()) ||
                            (field.is_repeated() ? reflection.FieldSize(message, &field) > 0
                                                 : reflection.HasField(message, &field));
    if (is_written) object.emplace_back(field.json_name(), ValueOf(message, field, defaults));
  }
  return object;
}

std::string JsonLine(const Json& value) {
  return value.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) +
         "\n";
}

}  // namespace sluice
