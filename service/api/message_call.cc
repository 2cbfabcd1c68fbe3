#include "service/api/message_call.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/limiter/resolver.h"

namespace sluice {
namespace {

using google::protobuf::FieldDescriptor;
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

// An item takes two bytes at least, so a short message needs no counting.
bool MayHaveLongList(absl::string_view bytes) { return bytes.size() > 2 * kLeastListBound; }

absl::Status CheckLists(absl::string_view bytes, const google::protobuf::Descriptor& type) {
  for (int i = 0; i < type.field_count() && MayHaveLongList(bytes); ++i) {
    const FieldDescriptor& field = *type.field(i);
    if (!field.is_repeated() || field.message_type() == nullptr) continue;
    SLUICE_RETURN_IF_ERROR(ForEachItem(bytes, field, [&](absl::string_view item) {
      return CheckLists(item, *field.message_type());
    }));
  }
  return absl::OkStatus();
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
  if (MayHaveLongList(bytes)) SLUICE_RETURN_IF_ERROR(CheckLists(bytes, *message.GetDescriptor()));
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return Malformed(*message.GetDescriptor());
}

absl::Status ForEachItem(absl::string_view message, const FieldDescriptor& field,
                         absl::FunctionRef<absl::Status(absl::string_view)> visit) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(message.data()),
                                               static_cast<int>(message.size()));
  const uint32_t wanted =
      WireFormatLite::MakeTag(field.number(), WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
  size_t items = 0;
  while (const uint32_t tag = input.ReadTag()) {
    int size = 0;
    const bool is_whole = tag == wanted ? input.ReadVarintSizeAsInt(&size) && input.Skip(size)
                                        : WireFormatLite::SkipField(&input, tag);
    if (!is_whole) return Malformed(*field.containing_type());
    if (tag != wanted) continue;
    if (++items > kLeastListBound) SLUICE_RETURN_IF_ERROR(CheckListSize(field, items));
    SLUICE_RETURN_IF_ERROR(visit(message.substr(input.CurrentPosition() - size, size)));
  }
  return input.ConsumedEntireMessage() ? absl::OkStatus() : Malformed(*field.containing_type());
}

}  // namespace sluice
