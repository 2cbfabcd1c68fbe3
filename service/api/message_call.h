#ifndef SLUICE_SERVICE_API_MESSAGE_CALL_H_
#define SLUICE_SERVICE_API_MESSAGE_CALL_H_

#include <google/protobuf/message.h>

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "service/api/call.h"

namespace sluice {

// A call of the API: a request message, and its response.
class MessageCall : public Call {
 public:
  struct Refusal {
    std::optional<Micros> retry_after;  // None if it is unknown, or waiting would not help.
  };

  // One of these two gives it its request. The second returns an empty message to fill in.
  virtual absl::Status Parse(absl::string_view bytes);
  virtual google::protobuf::Message& ClearRequest() = 0;

  // These are ready if the reply is OK.
  virtual const google::protobuf::Message& response() const = 0;
  virtual std::optional<Refusal> refusal() const { return std::nullopt; }
};

template <typename RequestMessage, typename ResponseMessage>
class TypedCall : public MessageCall {
 public:
  google::protobuf::Message& ClearRequest() override {
    request_.Clear();
    response_.Clear();
    return request_;
  }
  const google::protobuf::Message& response() const final { return response_; }

 protected:
  RequestMessage request_;
  ResponseMessage response_;
};

// An error if a repeated field of a request may not have so many items. Readers ask before the
// items take any memory.
absl::Status CheckListSize(const google::protobuf::FieldDescriptor& field, size_t items);

// Fills an empty message, which may lose its unknown fields. One that is malformed or past a bound
// gets an error that says so.
absl::Status ParseBounded(absl::string_view bytes, google::protobuf::Message& message);

// Gives `visit` the bytes of each item of a repeated message field, until there is an error.
absl::Status ForEachItem(absl::string_view message, const google::protobuf::FieldDescriptor& field,
                         absl::FunctionRef<absl::Status(absl::string_view)> visit);

}  // namespace sluice

#endif  // SLUICE_SERVICE_API_MESSAGE_CALL_H_
