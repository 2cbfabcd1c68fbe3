#include "service/http/status_page.h"

#include "embedded/kStatusScript.h"
#include "service/http/json.h"
#include "web/page.h"

namespace sluice {

void AddStatusPage(Router& router, const Handler& handler) {
  router.Add({"GET", "/", Audience::kOperator, [&handler](HttpExchange& exchange) {
                exchange.AddHeader("X-Frame-Options", "DENY");
                exchange.Send(
                    200, "text/html; charset=utf-8",
                    Page("Sluice", embedded::kStatusScript, JsonLine(ToJson(handler.GetStatus()))));
              }});
  router.Add({"GET", "/v1/status", Audience::kOperator, [&handler](HttpExchange& exchange) {
                exchange.Send(200, kJsonType, JsonLine(ToJson(handler.GetStatus())));
              }});
}

}  // namespace sluice
