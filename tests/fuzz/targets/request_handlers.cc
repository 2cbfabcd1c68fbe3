#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/config/policy_file.h"
#include "core/envoy/rule_folder.h"
#include "core/store/memory/memory_store.h"
#include "service/envoy/transports.h"
#include "service/grpc/library_logs.h"
#include "service/grpc/method.h"
#include "service/http/gate.h"
#include "service/http/json_api.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/manual_clock.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

// What the policy loader's own seeds say.
struct SeedRules {
  SeedRules() {
    CaptureLibraryLogs();
    const std::string folder = SLUICE_SOURCE_DIR "/tests/fuzz/corpus/PolicyLoader/";
    rules = std::make_shared<envoy::RuleSet>(
        envoy::LoadRules(folder + "good_envoy_rules", envoy::SharedDomains::kRefuse).value());
    specs = LoadPolicyFile(folder + "good_policies").value();
    for (PolicySpec& spec : rules->Policies()) specs.push_back(std::move(spec));
  }

  std::shared_ptr<const envoy::RuleSet> rules;
  std::vector<PolicySpec> specs;
};

// A request from a line of method and target, lines of headers, a blank line and a body.
class TextExchange final : public HttpExchange {
 public:
  explicit TextExchange(absl::string_view text) {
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
  void Finish() override {
    ++replies;
    Require(response_.status < 500, "a request caused a server error");
  }
};

// Returns whether the call succeeded.
bool CallMethod(const Method& method, absl::string_view message) {
  int replies = 0;
  absl::Status outcome;
  const std::unique_ptr<Exchange> exchange = method.exchanges();
  exchange->Serve(message, [&](const absl::Status& status) {
    ++replies;
    outcome = status;
  });
  Require(replies == 1, "a call did not get exactly one reply");
  Require(outcome.ok() || absl::IsInvalidArgument(outcome) || absl::IsNotFound(outcome),
          "a request caused a server error");
  const google::protobuf::MessageLite& response = exchange->response();
  Require(std::unique_ptr<google::protobuf::MessageLite>(response.New())
              ->ParseFromString(response.SerializeAsString()),
          "a client could not read a response");
  return outcome.ok();
}

}  // namespace

bool FuzzRequestHandlers(absl::string_view input) {
  static const SeedRules seeds;
  if (input.empty()) return false;
  ManualClock clock;
  // The first byte picks the clock, and whether there is any memory to spare.
  const MemoryOptions options = {.clock = (input[0] & 1) != 0 ? nullptr : &clock,
                                 .max_bytes = (input[0] & 2) != 0 ? 0 : 1 << 20};
  Limiter limiter(PolicySet::Create(seeds.specs, seeds.rules).value(),
                  std::make_unique<MemoryStore>(options));
  const auto handler = std::make_unique<Handler>(limiter);
  const EnvoyHandler envoy_handler(*handler, /*shadow_mode=*/false);

  std::vector<Method> methods;
  for (const Service& service :
       {RateLimiterService(*handler), AdminService(*handler), EnvoyService(envoy_handler)}) {
    methods.insert(methods.end(), service.methods.begin(), service.methods.end());
  }
  const Access access({});
  Router router(access, "127.0.0.1:80");
  AddGate(router, *handler, {});
  AddJsonApi(router, *handler);
  AddEnvoyRoutes(router, envoy_handler);

  bool decided = false;
  for (const absl::string_view call :
       absl::StrSplit(input.substr(1), kFuzzSeparator, absl::SkipEmpty())) {
    const size_t pick = static_cast<unsigned char>(call[0]);
    clock.Set(clock.Now() + static_cast<Micros>(pick / 16) * kSecond);
    if (pick % 16 < methods.size()) {
      decided |= CallMethod(methods[pick % 16], call.substr(1));
      continue;
    }
    TextExchange exchange(call.substr(1));
    router.Dispatch(exchange);
    Require(exchange.replies == 1, "a request did not get exactly one reply");
  }
  return decided;
}

}  // namespace sluice::testing
