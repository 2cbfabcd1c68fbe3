// Protobuf's own converter is the reference.

#include "service/http/json.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include <random>

#include "service/api/methods.h"
#include "tests/service/http/site.h"

namespace sluice::testing {
namespace {

namespace protobuf = google::protobuf;

void FillAtRandom(protobuf::Message& message, std::mt19937_64& random) {
  using Field = protobuf::FieldDescriptor;
  const protobuf::Reflection& reflection = *message.GetReflection();
  const bool is_time = message.GetDescriptor()->FindFieldByName("nanos") != nullptr;
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field* field = message.GetDescriptor()->field(i);
    const uint64_t bits = is_time ? random() % 1'000'000'000 : random() >> random() % 64;
    if (random() % 3 == 0) continue;
    for (uint64_t n = 0; field->is_repeated() && n < bits % 3; ++n) {
      FillAtRandom(*reflection.AddMessage(&message, field), random);
    }
    switch (field->cpp_type()) {
      case Field::CPPTYPE_INT32:
        reflection.SetInt32(&message, field, static_cast<int32_t>(bits));
        break;
      case Field::CPPTYPE_UINT32:
        reflection.SetUInt32(&message, field, static_cast<uint32_t>(bits));
        break;
      case Field::CPPTYPE_INT64:
        reflection.SetInt64(&message, field,
                            static_cast<int64_t>(is_time || bits % 2 == 0 ? bits : ~bits));
        break;
      case Field::CPPTYPE_UINT64:
        reflection.SetUInt64(&message, field, bits);
        break;
      case Field::CPPTYPE_DOUBLE:
        reflection.SetDouble(&message, field, static_cast<double>(bits) / 7);
        break;
      case Field::CPPTYPE_BOOL:
        reflection.SetBool(&message, field, bits % 2 == 0);
        break;
      case Field::CPPTYPE_ENUM:
        reflection.SetEnumValue(&message, field, static_cast<int>(bits % 3));
        break;
      case Field::CPPTYPE_STRING:
        reflection.SetString(&message, field, "é\"\\\t\x01<" + std::to_string(bits));
        break;
      default:
        if (!field->is_repeated())
          FillAtRandom(*reflection.MutableMessage(&message, field), random);
    }
  }
}

TEST(Json, EveryMethodsMessagesAreReadAndWrittenAsProtobufDoes) {
  TestSite site;
  std::mt19937_64 random(1);
  for (const Method& method : Methods(site.handler(), EnvoyMode::kEnforce)) {
    const std::unique_ptr<MessageCall> call = method.new_call();
    for (int round = 0; round < 50; ++round) {
      protobuf::util::JsonPrintOptions options;
      options.preserve_proto_field_names = round % 2 == 0;
      options.always_print_enums_as_ints = round % 3 == 0;
      const std::unique_ptr<protobuf::Message> request(call->ClearRequest().New());
      FillAtRandom(*request, random);
      std::string text;
      ASSERT_TRUE(protobuf::util::MessageToJsonString(*request, &text, options).ok());
      protobuf::Message& read = call->ClearRequest();
      ASSERT_EQ(ParseJson(text, read), absl::OkStatus()) << text;
      ASSERT_TRUE(protobuf::util::MessageDifferencer::Equals(read, *request)) << text;

      const std::unique_ptr<protobuf::Message> response(call->response().New());
      FillAtRandom(*response, random);
      ASSERT_TRUE(protobuf::util::MessageToJsonString(*response, &(text = "")).ok());
      ASSERT_EQ(ToJson(*response, Defaults::kOmit), Json::parse(text));
    }
  }
}

TEST(Json, ANumberMayBeWrittenInAnyOfItsForms) {
  for (const std::string cost : {"1000", "\"1000\"", "1000.0", "1e3"}) {
    v1::AllowRequest request;
    EXPECT_EQ(ParseJson(R"({"policy": null, "cost": )" + cost + "}", request), absl::OkStatus());
    EXPECT_EQ(request.cost(), 1000);
  }
}

}  // namespace
}  // namespace sluice::testing
