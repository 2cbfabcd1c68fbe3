#include "service/http/api_routes.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "service/http/grpc_wire.h"
#include "service/http/json.h"
#include "service/http/limit_headers.h"

namespace sluice {
namespace {

Audience AudienceOf(Privilege privilege) {
  return privilege == Privilege::kNone     ? Audience::kAnyone
         : privilege == Privilege::kDecide ? Audience::kProgram
                                           : Audience::kAdminProgram;
}

void ServeGrpc(const Method& method, HttpExchange& exchange) {
  MessageCall& call = exchange.call().Borrow(method.new_call);
  const absl::Status parsed = call.Parse(exchange.request().body);
  if (!parsed.ok()) return exchange.Reject(parsed);
  exchange.call().Start([&exchange, &call](const absl::Status& status) {
    status.ok() ? exchange.Send(200, "", GrpcBody(call.response())) : exchange.Fail(status);
  });
}

template <Defaults kDefaults>
void ServeJson(const Method& method, HttpExchange& exchange) {
  MessageCall& call = exchange.call().Borrow(method.new_call);
  const absl::Status parsed = ParseJson(exchange.request().body, call.ClearRequest());
  if (!parsed.ok()) return exchange.Reject(parsed);
  exchange.call().Start([&exchange, &call](const absl::Status& status) {
    if (!status.ok()) return exchange.Fail(status);
    const std::optional<MessageCall::Refusal> refusal = call.refusal();
    if (refusal && refusal->retry_after) AddRetryAfter(exchange, *refusal->retry_after);
    exchange.Send(refusal ? 429 : 200, kJsonType, JsonLine(ToJson(call.response(), kDefaults)));
  });
}

}  // namespace

void AddApiRoutes(Router& router, const std::vector<Method>& methods) {
  for (const Method& method : methods) {
    if (method.kind != Method::Kind::kUnary) {
      router.Withhold(method.path,
                      "this port serves only unary methods: call streaming ones on "
                      "the port that the server has as --listen");
      continue;
    }
    const Audience audience = AudienceOf(method.privilege);
    router.Add({"POST", method.path, audience, std::bind_front(ServeGrpc, std::cref(method)),
                /*is_grpc=*/true});
    router.Add({"POST", method.json_path, audience,
                std::bind_front(ServeJson<Defaults::kPrint>, std::cref(method))});
    if (method.path != kEnvoyPath) continue;
    router.Add({"POST", "/json", audience,
                std::bind_front(ServeJson<Defaults::kOmit>, std::cref(method))});
  }
  for (const char* version : {"v1", "v1alpha"}) {
    router.Withhold(
        absl::StrCat("/grpc.reflection.", version, ".ServerReflection/ServerReflectionInfo"),
        "reflection is on the port that the server has as --listen");
  }
}

}  // namespace sluice
