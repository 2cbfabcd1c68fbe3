#include "service/api/methods.h"

#include <google/protobuf/descriptor.h>

#include <memory>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "grpc/health/v1/health.pb.h"
#include "service/api/envoy_call.h"
#include "service/api/limiter_calls.h"

namespace sluice {
namespace {

namespace health = grpc::health::v1;
using ServiceNames = absl::flat_hash_set<std::string>;

class StatusCall final : public TypedCall<v1::GetStatusRequest, v1::GetStatusResponse> {
 public:
  explicit StatusCall(const Handler* handler) : handler_(*handler) {}

  Size size() const override { return {}; }
  absl::Status Answer(absl::Span<const Decision> /*decisions*/) override {
    response_ = handler_.GetStatus();
    return absl::OkStatus();
  }

 private:
  const Handler& handler_;
};

class BackupCall final : public TypedCall<v1::BackupRequest, v1::BackupResponse> {
 public:
  explicit BackupCall(Backups* backups) : backups_(*backups) {}

  Size size() const override { return {}; }
  void AnswerAlone(const Reply& reply) override { backups_.Serve(request_, response_, reply); }

 private:
  Backups& backups_;
};

// gRPC has a health service built in, but its threads take turns at polling with the workers, which
// makes every unary call half as dear again.
class HealthCall final : public TypedCall<health::HealthCheckRequest, health::HealthCheckResponse> {
 public:
  HealthCall(const Handler* handler, std::shared_ptr<const ServiceNames> names, bool is_watch)
      : handler_(*handler), names_(std::move(names)), is_watch_(is_watch) {}

  Size size() const override { return {}; }
  absl::Status Answer(absl::Span<const Decision> /*decisions*/) override {
    using Health = health::HealthCheckResponse;
    const bool known = names_->contains(request_.service());
    if (!known && !is_watch_) return absl::NotFoundError("service: there is none of that name");
    response_.set_status(!known               ? Health::SERVICE_UNKNOWN
                         : handler_.serving() ? Health::SERVING
                                              : Health::NOT_SERVING);
    return absl::OkStatus();
  }

 private:
  const Handler& handler_;
  const std::shared_ptr<const ServiceNames> names_;
  const bool is_watch_;
};

std::string KebabCase(absl::string_view name) {
  std::string words;
  for (const char c : name) {
    if (absl::ascii_isupper(c) && !words.empty()) words += '-';
    words += absl::ascii_tolower(c);
  }
  return words;
}

// The method with this full name, whose calls are made from `arguments`.
template <typename Kind, typename... Arguments>
Method Row(const std::string& name, Privilege privilege, Arguments... arguments) {
  const auto& rpc = *google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(name);
  return {.service = std::string(rpc.service()->full_name()),
          .path = absl::StrCat("/", rpc.service()->full_name(), "/", rpc.name()),
          .json_path = "/v1/" + KebabCase(rpc.name()),
          .kind = rpc.client_streaming()   ? Method::Kind::kStream
                  : rpc.server_streaming() ? Method::Kind::kWatch
                                           : Method::Kind::kUnary,
          .privilege = privilege,
          .new_call = [=] { return std::make_unique<Kind>(arguments...); }};
}

}  // namespace

std::vector<Method> Methods(Handler& handler, EnvoyMode envoy) {
  using enum Privilege;
  using RetryAfterCall = SingleCall<v1::RetryAfterRequest, v1::RetryAfterResponse>;
  using AdjustCall = SingleCall<v1::AdjustRequest, v1::AdjustResponse>;
  using ResetCall = SingleCall<v1::ResetRequest, v1::ResetResponse>;
  const auto health_names = std::make_shared<ServiceNames>(ServiceNames{""});
  std::vector<Method> methods = {
      Row<AllowCall>("sluice.v1.RateLimiter.Allow", kDecide),
      Row<RetryAfterCall>("sluice.v1.RateLimiter.RetryAfter", kDecide),
      Row<BatchCall>("sluice.v1.RateLimiter.BatchAllow", kDecide),
      Row<BatchCall>("sluice.v1.RateLimiter.StreamAllow", kDecide),
      Row<AdjustCall>("sluice.v1.RateLimiter.Adjust", kDecide),
      Row<ResetCall>("sluice.v1.Admin.Reset", kAdmin),
      Row<StatusCall>("sluice.v1.Admin.GetStatus", kAdmin, &handler),
      Row<BackupCall>("sluice.v1.Admin.Backup", kAdmin, &handler.backups()),
      Row<HealthCall>("grpc.health.v1.Health.Check", kNone, &handler, health_names, false),
      Row<HealthCall>("grpc.health.v1.Health.Watch", kNone, &handler, health_names, true),
  };
  if (envoy != EnvoyMode::kOff) {
    methods.push_back(Row<EnvoyCall>("envoy.service.ratelimit.v3.RateLimitService.ShouldRateLimit",
                                     kDecide, envoy == EnvoyMode::kShadow));
    health_names->insert("ratelimit");  // As envoyproxy/ratelimit has it.
  }
  for (const Method& method : methods) {
    if (method.privilege != kNone) health_names->insert(method.service);
  }
  return methods;
}

absl::Status UnknownMethodError(absl::string_view path) {
  return absl::UnimplementedError(
      path == kEnvoyPath ? "Envoy's protocol is off: start the server with --envoy-config"
                         : absl::StrCat("nothing is served at ", Quoted(path)));
}

absl::Status MissingMessageError() {
  return absl::InvalidArgumentError("the request message is missing or unreadable");
}

}  // namespace sluice
