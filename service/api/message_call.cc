#include "service/api/message_call.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format.h>
#include <google/protobuf/wire_format_lite.h>

#include <string>
#include <utility>

#include "absl/container/fixed_array.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/limiter/resolver.h"

namespace sluice {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormat;
using google::protobuf::internal::WireFormatLite;

struct ListBound {
  absl::string_view field;
  size_t max_items;
  absl::string_view error;
};

constexpr size_t kLeastListBound = kMaxCharges - 1;
constexpr ListBound kListBounds[] = {
    {"also", kLeastListBound, kTooManyCharges},
    {"requests", kMaxBatch, "requests: a message holds at most 4096; send more messages"},
    {"descriptors", kMaxBatch, "descriptors: a request holds at most 4096"},
    {"entries", 64, "entries: a descriptor holds at most 64"},
};

absl::Status Malformed(const google::protobuf::Descriptor& type) {
  return absl::InvalidArgumentError(
      absl::StrCat("the message is not a valid ", type.full_name(),
                   ": it is malformed, or a string in it, such as client, is not UTF-8"));
}

// A field takes two bytes at least, so a short message can do no harm.
bool MayHaveLongList(absl::string_view bytes) { return bytes.size() > 2 * kLeastListBound; }

// One field as it is on the wire.
struct WireField {
  const FieldDescriptor* known;  // Null if Protobuf would keep it as an unknown field.
  absl::string_view whole;
  absl::string_view payload;  // If it has a length.
};

// Visits the fields of a message, until there is an error.
template <typename Visit>
absl::Status ForEachField(absl::string_view message, const google::protobuf::Descriptor& type,
                          Visit visit) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(message.data()),
                                               static_cast<int>(message.size()));
  const FieldDescriptor* known = nullptr;
  int start = 0;
  for (uint32_t tag = 0, last_tag = 0; (tag = input.ReadTag()) != 0; last_tag = tag) {
    const WireFormatLite::WireType wire_type = WireFormatLite::GetTagWireType(tag);
    if (tag != last_tag) {
      known = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
      if (known != nullptr && wire_type != WireFormat::WireTypeForField(known)) known = nullptr;
    }
    int size = 0;
    const bool is_whole = wire_type == WireFormatLite::WIRETYPE_LENGTH_DELIMITED
                              ? input.ReadVarintSizeAsInt(&size) && input.Skip(size)
                              : WireFormatLite::SkipField(&input, tag);
    if (!is_whole) return Malformed(type);
    const int end = input.CurrentPosition();
    SLUICE_RETURN_IF_ERROR(visit(
        WireField{known, message.substr(start, end - start), message.substr(end - size, size)}));
    start = end;
  }
  return input.ConsumedEntireMessage() ? absl::OkStatus() : Malformed(type);
}

absl::Status CountItem(const FieldDescriptor& field, size_t& items) {
  return ++items > kLeastListBound ? CheckListSize(field, items) : absl::OkStatus();
}

// Checks the bounds of a message's lists, and returns it less its unknown fields, which Protobuf
// would keep at 25 times their size. If it has any, the result is in `storage`.
absl::StatusOr<absl::string_view> KnownFields(absl::string_view bytes,
                                              const google::protobuf::Descriptor& type,
                                              std::string& storage) {
  absl::FixedArray<size_t> items(type.field_count(), 0);
  const char* uncopied = bytes.begin();
  const auto leave_out = [&](const WireField& field) {
    storage.append(std::exchange(uncopied, field.whole.end()), field.whole.begin());
  };
  const auto sift = [&](const WireField& field) -> absl::Status {
    if (field.known == nullptr) leave_out(field);
    if (field.known == nullptr || field.known->message_type() == nullptr) return absl::OkStatus();
    SLUICE_RETURN_IF_ERROR(CountItem(*field.known, items[field.known->index()]));
    std::string inner;
    SLUICE_ASSIGN_OR_RETURN(const absl::string_view kept,
                            KnownFields(field.payload, *field.known->message_type(), inner));
    if (kept.size() == field.payload.size()) return absl::OkStatus();
    leave_out(field);
    google::protobuf::io::StringOutputStream appender(&storage);
    google::protobuf::io::CodedOutputStream output(&appender);
    WireFormatLite::WriteBytes(field.known->number(), inner, &output);
    return absl::OkStatus();
  };
  SLUICE_RETURN_IF_ERROR(ForEachField(bytes, type, sift));
  if (uncopied == bytes.begin()) return bytes;
  return absl::string_view(storage.append(uncopied, bytes.end()));
}

}  // namespace

absl::Status MessageCall::Parse(absl::string_view bytes) {
  return ParseBounded(bytes, ClearRequest());
}

absl::Status CheckListSize(const FieldDescriptor& field, size_t items) {
  for (const ListBound& bound : kListBounds) {
    if (items > bound.max_items && field.name() == bound.field) {
      return absl::InvalidArgumentError(bound.error);
    }
  }
  return absl::OkStatus();
}

absl::Status ParseBounded(absl::string_view bytes, google::protobuf::Message& message) {
  std::string storage;
  if (MayHaveLongList(bytes)) {
    SLUICE_ASSIGN_OR_RETURN(bytes, KnownFields(bytes, *message.GetDescriptor(), storage));
  }
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return Malformed(*message.GetDescriptor());
}

absl::Status ForEachItem(absl::string_view message, const FieldDescriptor& field,
                         absl::FunctionRef<absl::Status(absl::string_view)> visit) {
  size_t items = 0;
  return ForEachField(message, *field.containing_type(), [&](const WireField& found) {
    if (found.known != &field) return absl::OkStatus();
    SLUICE_RETURN_IF_ERROR(CountItem(field, items));
    return visit(found.payload);
  });
}

}  // namespace sluice
