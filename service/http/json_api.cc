#include "service/http/json_api.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "service/http/json.h"
#include "service/http/limit_headers.h"

namespace sluice {
namespace {

// Over HTTP a line break in a name is a stray one from a file or a header, or an attack.
absl::Status CheckOneLine(absl::string_view field, absl::string_view name) {
  if (name.find_first_of("\r\n") == absl::string_view::npos) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(field, ": ", Quoted(name), " has a line break"));
}

template <typename Message>
absl::Status ReadCall(absl::string_view body, Message& message) {
  SLUICE_RETURN_IF_ERROR(ParseJson(body, message));
  for (const v1::Charge& charge : message.also()) {
    SLUICE_RETURN_IF_ERROR(CheckOneLine("also.client", charge.client()));
  }
  return CheckOneLine("client", message.client());
}

void SendAnswer(HttpExchange& exchange, const v1::AllowResponse& response) {
  if (!response.allowed()) AddRetryAfter(exchange, exchange.batch().decision());
  exchange.Send(response.allowed() ? 200 : 429, kJsonType, ToJson(response) + "\n");
}

void SendAnswer(HttpExchange& exchange, const v1::RetryAfterResponse& response) {
  exchange.Send(200, kJsonType, ToJson(response) + "\n");
}

template <typename Message, typename Response>
Serve JsonCall(Handler& handler, void (Handler::*rpc)(const Message&, Response&, Batch&, Reply)) {
  struct Messages {
    Message request;
    Response response;
  };
  return [&handler, rpc](HttpExchange& exchange) {
    const auto call = std::make_shared<Messages>();
    const absl::Status read = ReadCall(exchange.request().body, call->request);
    if (!read.ok()) return exchange.Fail(read);
    (handler.*rpc)(call->request, call->response, exchange.batch(),
                   [call, &exchange](const absl::Status& status) {
                     if (!status.ok()) return exchange.Fail(status);
                     SendAnswer(exchange, call->response);
                   });
  };
}

}  // namespace

void AddJsonApi(Router& router, Handler& handler) {
  router.Add({"POST", "/v1/allow", Audience::kProgram, JsonCall(handler, &Handler::Allow)});
  router.Add(
      {"POST", "/v1/retry-after", Audience::kProgram, JsonCall(handler, &Handler::RetryAfter)});
}

}  // namespace sluice
