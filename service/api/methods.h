#ifndef SLUICE_SERVICE_API_METHODS_H_
#define SLUICE_SERVICE_API_METHODS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "service/access.h"
#include "service/api/message_call.h"
#include "service/handler.h"

namespace sluice {

// One RPC, as every listener serves it.
struct Method {
  enum class Kind {
    kUnary,
    kStream,  // Each message gets one reply.
    kWatch,   // Its one message gets a reply now, and another after each change of health.
  };

  std::string service;    // Such as "sluice.v1.RateLimiter".
  std::string path;       // Such as "/sluice.v1.RateLimiter/RetryAfter".
  std::string json_path;  // Such as "/v1/retry-after".
  Kind kind;
  Privilege privilege;
  CallFactory<MessageCall> new_call;
};

enum class EnvoyMode { kOff, kEnforce, kShadow };

// The table of methods, with each service's together. The handler must outlive it.
std::vector<Method> Methods(Handler& handler, EnvoyMode envoy);

// The path of Envoy's one method, which is in the table unless that is off.
inline constexpr char kEnvoyPath[] = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";

// Errors that read the same on every listener.
absl::Status UnknownMethodError(absl::string_view path);
absl::Status MissingMessageError();

}  // namespace sluice

#endif  // SLUICE_SERVICE_API_METHODS_H_
