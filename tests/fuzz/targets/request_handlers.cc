#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_split.h"
#include "tests/fuzz/targets/fuzzed_server.h"
#include "tests/fuzz/targets/targets.h"

namespace sluice::testing {
namespace {

// A request from a line of method and target, lines of headers, a blank line and a body.
class TextExchange final : public HttpExchange {
 public:
  TextExchange(HttpThread& thread, absl::string_view text) : HttpExchange(thread) {
    const auto cut = [](absl::string_view& rest, absl::string_view at) {
      const std::pair<absl::string_view, absl::string_view> parts =
          absl::StrSplit(rest, absl::MaxSplits(at, 1));
      rest = parts.second;
      return parts.first;
    };
    request_.method = cut(text, " ");
    request_.query = cut(text, "\n");
    request_.path = cut(request_.query, "?");
    for (absl::string_view line; !(line = cut(text, "\n")).empty();) {
      const absl::string_view name = cut(line, ":");
      request_.headers.push_back({name, line});
    }
    request_.body = text;
  }

  int replies = 0;

 private:
  void Respond() override {
    ++replies;
    Require(response_.status < 500 || response_.status == 503, "a request caused a server error");
  }
};

// Returns whether the call succeeded.
bool CallMethod(Gatherer& gatherer, const Method& method, absl::string_view message) {
  CallContext context(gatherer);
  MessageCall& call = context.Borrow(method.new_call);
  absl::Status outcome = call.Parse(message);
  if (outcome.ok()) {
    int replies = 0;
    context.Start([&](const absl::Status& status) {
      ++replies;
      outcome = status;
    });
    gatherer.Flush();
    Require(replies == 1, "a call did not get exactly one reply");
  }
  Require(outcome.ok() || absl::IsInvalidArgument(outcome) || absl::IsNotFound(outcome) ||
              absl::IsResourceExhausted(outcome),
          "a request caused a server error");
  const google::protobuf::Message& response = call.response();
  Require(std::unique_ptr<google::protobuf::Message>(response.New())
              ->ParseFromString(response.SerializeAsString()),
          "a client could not read a response");
  context.GiveBack();
  return outcome.ok();
}

}  // namespace

bool FuzzRequestHandlers(absl::string_view input) {
  if (input.empty()) return false;
  const auto server = std::make_unique<FuzzedServer>(input[0]);
  bool decided = false;
  for (const absl::string_view call :
       absl::StrSplit(input.substr(1), kFuzzSeparator, absl::SkipEmpty())) {
    const size_t pick = static_cast<unsigned char>(call[0]);
    server->clock.Set(server->clock.Now() + static_cast<Micros>(pick / 16) * kSecond);
    if (pick % 16 < server->methods.size()) {
      decided |= CallMethod(server->gatherer(), server->methods[pick % 16], call.substr(1));
      continue;
    }
    TextExchange exchange(*server, call.substr(1));
    server->router.Dispatch(exchange);
    server->gatherer().Flush();
    Require(exchange.replies == 1, "a request did not get exactly one reply");
  }
  server->Finish();
  return decided;
}

}  // namespace sluice::testing
