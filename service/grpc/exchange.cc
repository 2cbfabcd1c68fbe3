#include "service/grpc/exchange.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <vector>

#include "absl/strings/str_cat.h"
#include "service/convert.h"

namespace sluice {
namespace {

using google::protobuf::internal::WireFormatLite;

absl::Status Malformed(const google::protobuf::MessageLite& message) {
  return absl::InvalidArgumentError(
      absl::StrCat("the message is not a valid ", message.GetTypeName(),
                   ": it is malformed, or a string in it, such as client, is not UTF-8"));
}

// Visits the bytes of each item of a repeated message field, for as long as `visit` returns true.
// Returns false if it stopped short, there or at malformed bytes.
template <typename Visit>
bool ForEachItem(absl::string_view message, int field, Visit visit) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(message.data()),
                                               static_cast<int>(message.size()));
  const uint32_t wanted = WireFormatLite::MakeTag(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
  while (const uint32_t tag = input.ReadTag()) {
    int size = 0;
    if (tag != wanted) {
      if (!WireFormatLite::SkipField(&input, tag)) return false;
    } else if (!input.ReadVarintSizeAsInt(&size) || !input.Skip(size) ||
               !visit(message.substr(input.CurrentPosition() - size, size))) {
      return false;
    }
  }
  return input.ConsumedEntireMessage();
}

class BatchExchange final : public Exchange {
 public:
  explicit BatchExchange(Handler& handler) : handler_(handler) {}

  void Serve(absl::string_view request, Reply reply) override {
    const absl::Status split = Split(request);
    if (!split.ok()) return reply(split);
    batch_.Clear();
    if (requests_.size() < items_.size()) requests_.resize(items_.size());
    for (size_t i = 0; i < items_.size(); ++i) {
      absl::Status parsed = ParseBounded(items_[i], kAlsoBound, requests_[i]);
      if (parsed.ok()) {
        AddRequest(requests_[i], batch_);
      } else {
        batch_.Add(Action::kAllow).error = std::move(parsed);
      }
    }
    handler_.Decide(batch_, [this, reply = std::move(reply)] {
      response_.Clear();
      for (const Decision& decision : batch_.decisions()) {
        FillResponse(decision, *response_.add_responses());
      }
      reply(absl::OkStatus());
    });
  }

  const google::protobuf::MessageLite& response() const override { return response_; }

 private:
  absl::Status Split(absl::string_view request) {
    items_.clear();
    const auto add = [this](absl::string_view item) {
      items_.push_back(item);
      return items_.size() <= kMaxBatch;
    };
    if (ForEachItem(request, v1::BatchAllowRequest::kRequestsFieldNumber, add)) {
      return absl::OkStatus();
    }
    if (items_.size() <= kMaxBatch) return Malformed(v1::BatchAllowRequest());
    return absl::InvalidArgumentError(
        absl::StrCat("requests: a message holds at most ", kMaxBatch, "; send more messages"));
  }

  Handler& handler_;
  std::vector<absl::string_view> items_;
  std::vector<v1::AllowRequest> requests_;
  Batch batch_;
  v1::BatchAllowResponse response_;
};

}  // namespace

absl::Status ParseBounded(absl::string_view bytes, const ListBound& bound,
                          google::protobuf::MessageLite& message) {
  // An item takes two bytes at least, so a short message needs no counting.
  if (bound.field != 0 && bytes.size() > 2 * bound.max_items) {
    size_t items = 0;
    ForEachItem(bytes, bound.field, [&](absl::string_view) { return ++items <= bound.max_items; });
    if (items > bound.max_items) return absl::InvalidArgumentError(bound.error);
  }
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return Malformed(message);
}

ExchangeFactory BatchExchanges(Handler& handler) {
  return [&handler] { return std::make_unique<BatchExchange>(handler); };
}

}  // namespace sluice
