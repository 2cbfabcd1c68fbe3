#include <memory>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/config/policy_file.h"
#include "core/config/yaml.h"
#include "core/envoy/rule_file.h"
#include "core/store/memory/memory_store.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/engine/driver.h"

namespace sluice::testing {
namespace {

absl::StatusOr<std::vector<PolicySpec>> LoadEitherKind(absl::string_view text) {
  const absl::StatusOr<YamlDocument> document = YamlDocument::Parse(text, "file");
  if (!document.ok()) return document.status();
  if (!envoy::IsRuleFile(document->root())) return ParsePolicyFile(text, "file");
  envoy::RuleSet rules;
  const absl::Status read =
      envoy::ReadRuleFile(document->root(), envoy::SharedDomains::kRefuse, rules);
  if (!read.ok()) return read;
  return rules.Policies();
}

}  // namespace

bool FuzzPolicyLoader(absl::string_view input) {
  const absl::StatusOr<std::vector<PolicySpec>> specs = LoadEitherKind(input);
  if (!specs.ok()) {
    const absl::string_view message = specs.status().message();
    Require(message.substr(0, 4) == "file", "an error does not name the file");
    Require(Printable(message) == message, "an error is not plain text");
    return false;
  }
  Driver driver(*specs, std::make_unique<MemoryStore>(MemoryOptions{}));
  for (const PolicySpec& spec : *specs) {
    for (const Micros time : {Micros{0}, Micros{1}, kLatestTime}) {
      const Answer answer = driver.Decide({{{spec.name, "10.0.0.1"}}, time, Action::kAllow, true});
      Require(answer.error.ok(), "a policy that loaded cannot be used");
    }
  }
  return true;
}

}  // namespace sluice::testing
