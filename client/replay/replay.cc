#include "client/replay/replay.h"

#include <chrono>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/replay/line_reader.h"
#include "client/replay/policy_simulation.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "embedded/kReportScript.h"
#include "web/page.h"

namespace sluice::replay {
namespace {

constexpr size_t kVisitsInBatch = 256;
constexpr std::chrono::milliseconds kProgressEvery(100);

absl::Status NothingToReplay(const LogReport& log) {
  if (log.unparsed.first.empty()) return absl::InvalidArgumentError("the log is empty");
  const SkippedLines::Example& first = log.unparsed.first.front();
  return absl::InvalidArgumentError(absl::StrCat("no line of the log can be read. ",
                                                 Printable(first.file), ":", first.line, ": ",
                                                 first.reason));
}

absl::Status RunTrials(Traffic& traffic,
                       const std::vector<std::unique_ptr<PolicySimulation>>& simulations,
                       absl::FunctionRef<void(const Progress&)> show) {
  std::vector<Visit> batch;
  const auto decide = [&] {
    for (const auto& simulation : simulations) simulation->Decide(batch);
    batch.clear();
  };
  const auto gather = [&](absl::Span<const Visit> visits) {
    for (const Visit& visit : visits) {
      if (batch.size() == kVisitsInBatch) decide();
      batch.push_back(visit);
    }
  };
  auto last_shown = std::chrono::steady_clock::now();
  while (!traffic.ended()) {
    SLUICE_RETURN_IF_ERROR(traffic.Advance(gather));
    if (const auto now = std::chrono::steady_clock::now(); now - last_shown >= kProgressEvery) {
      show(traffic.progress());
      last_shown = now;
    }
  }
  if (batch.empty()) return NothingToReplay(traffic.report());
  decide();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Report> Replay(const std::vector<std::string>& logs, const JsonFields& fields,
                              const std::vector<PolicySpec>& policies,
                              absl::FunctionRef<void(const Progress&)> show) {
  std::vector<LineReader> readers;
  for (const std::string& log : logs) {
    SLUICE_ASSIGN_OR_RETURN(LineReader reader, LineReader::Open(log));
    readers.push_back(std::move(reader));
  }
  Traffic traffic(std::move(readers), fields);
  std::vector<std::unique_ptr<PolicySimulation>> simulations;
  for (const PolicySpec& policy : policies) {
    SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<PolicySet> alone, PolicySet::Create({policy}));
    simulations.push_back(std::make_unique<PolicySimulation>(std::move(alone), traffic.clients()));
  }
  SLUICE_RETURN_IF_ERROR(RunTrials(traffic, simulations, show));

  Report report{.log = traffic.report()};
  for (const auto& simulation : simulations) report.policies.push_back(simulation->Result());
  return report;
}

std::string ReportPage(absl::string_view json) {
  return Page("Sluice replay", embedded::kReportScript, json);
}

}  // namespace sluice::replay
