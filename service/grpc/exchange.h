#ifndef SLUICE_SERVICE_GRPC_EXCHANGE_H_
#define SLUICE_SERVICE_GRPC_EXCHANGE_H_

// The calls take their requests as bytes and parse them here, after access is checked. A malformed
// or oversized message then gets an error that says so, and in a batch it harms no other.

#include <google/protobuf/message_lite.h>

#include <functional>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/decision/batch.h"
#include "service/handler.h"

namespace sluice {

// Turns one request message into its response. It is used again and again, one message at a time,
// so that its allocations are too.
class Exchange {
 public:
  virtual ~Exchange() = default;
  // `request` need only live during the call. The response is ready if the reply is OK.
  virtual void Serve(absl::string_view request, Reply reply) = 0;
  virtual const google::protobuf::MessageLite& response() const = 0;

  // Its user's count of all its messages so far.
  size_t bytes_handled = 0;
};

using ExchangeFactory = std::function<std::unique_ptr<Exchange>()>;

// The most items that one repeated message field may have, and what to say past that.
struct ListBound {
  int field = 0;  // Its number, or 0 for no bound.
  size_t max_items = 0;
  absl::string_view error;
};

inline constexpr ListBound kAlsoBound = {v1::AllowRequest::kAlsoFieldNumber, kMaxCharges - 1,
                                         kTooManyCharges};

// Refuses a list that is too long before its items take any memory.
absl::Status ParseBounded(absl::string_view bytes, const ListBound& bound,
                          google::protobuf::MessageLite& message);

// The exchange of a method that `serve(request, response, batch, reply)` answers.
template <typename RequestMessage, typename ResponseMessage, typename Function>
ExchangeFactory ExchangesFor(Function serve, ListBound bound = {}) {
  class Typed final : public Exchange {
   public:
    Typed(Function function, ListBound list) : serve_(std::move(function)), bound_(list) {}

    void Serve(absl::string_view request, Reply reply) override {
      const absl::Status parsed = ParseBounded(request, bound_, request_);
      if (!parsed.ok()) return reply(parsed);
      response_.Clear();
      serve_(request_, response_, batch_, std::move(reply));
    }
    const google::protobuf::MessageLite& response() const override { return response_; }

   private:
    const Function serve_;
    const ListBound bound_;
    RequestMessage request_;
    ResponseMessage response_;
    Batch batch_;
  };
  return [serve = std::move(serve), bound] { return std::make_unique<Typed>(serve, bound); };
}

// The exchange of BatchAllow and of StreamAllow, whose messages are the same on the wire.
ExchangeFactory BatchExchanges(Handler& handler);

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_EXCHANGE_H_
