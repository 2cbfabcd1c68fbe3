#include "service/grpc/health.h"

#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace sluice {

Service HealthService(const std::vector<Service>& services, const std::atomic<bool>& serving) {
  using Api = grpc::health::v1::Health;
  using Question = grpc::health::v1::HealthCheckRequest;
  using Answer = grpc::health::v1::HealthCheckResponse;
  using Raw = Api::WithRawMethod_Check<Api::WithRawMethod_Watch<Api::Service>>;

  absl::flat_hash_set<std::string> names = {""};
  for (const Service& service : services) {
    names.insert(service.health_names.begin(), service.health_names.end());
  }
  const auto exchanges = [&](const absl::Status& if_unknown) {
    return ExchangesFor<Question, Answer>([names, &serving, if_unknown](const Question& question,
                                                                        Answer& answer, Batch&,
                                                                        const Reply& reply) {
      const bool known = names.contains(question.service());
      answer.set_status(!known    ? Answer::SERVICE_UNKNOWN
                        : serving ? Answer::SERVING
                                  : Answer::NOT_SERVING);
      reply(known ? absl::OkStatus() : if_unknown);
    });
  };
  auto raw = std::make_unique<Raw>();
  std::vector<Method> methods = {
      {.privilege = Privilege::kNone,
       .exchanges = exchanges(absl::NotFoundError("service: there is none of that name")),
       .await_unary = std::bind_front(&Raw::RequestCheck, raw.get())},
      {.privilege = Privilege::kNone,
       .exchanges = exchanges(absl::OkStatus()),
       .await_watch = std::bind_front(&Raw::RequestWatch, raw.get())},
  };
  return {std::move(raw), std::move(methods)};
}

}  // namespace sluice
