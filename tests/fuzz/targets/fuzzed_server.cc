#include "tests/fuzz/targets/fuzzed_server.h"

#include <utility>

#include "core/config/policy_file.h"
#include "core/envoy/rule_folder.h"
#include "service/grpc/library_logs.h"
#include "service/http/api_routes.h"
#include "service/http/gate.h"
#include "tests/fuzz/targets/targets.h"

namespace sluice::testing {
namespace {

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

std::unique_ptr<PolicySet> SeedPolicies() {
  static const SeedRules seeds;
  return PolicySet::Create(seeds.specs, seeds.rules).value();
}

}  // namespace

FuzzedServer::FuzzedServer(char choices)
    : limiter(SeedPolicies(), std::make_unique<MemoryStore>(
                                  MemoryOptions{.clock = (choices & 1) != 0 ? nullptr : &clock,
                                                .max_bytes = (choices & 2) != 0 ? 0 : 1 << 20})),
      handler(limiter, (choices & 4) != 0 ? 8192 : CallBudget::kDefaultBytes) {
  AddApiRoutes(router, methods);
  AddGate(router, {});
}

void FuzzedServer::Finish() {
  Require(gatherer_.empty() && handler.call_budget().used_bytes() == 0, "a call was left behind");
}

}  // namespace sluice::testing
