#ifndef SLUICE_CLIENT_REPLAY_REPLAY_H_
#define SLUICE_CLIENT_REPLAY_REPLAY_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/replay/json_format.h"
#include "client/replay/report.h"
#include "client/replay/traffic.h"
#include "core/policy/spec.h"

namespace sluice::replay {

// Runs the requests of the logs, of which there is at least one, through each policy on its own.
// "-" is standard input. It is an error if no line can be read. `show` is called ten times a
// second.
absl::StatusOr<Report> Replay(const std::vector<std::string>& logs, const JsonFields& fields,
                              const std::vector<PolicySpec>& policies,
                              absl::FunctionRef<void(const Progress&)> show);

// The HTML report, from the JSON form of a Report.
std::string ReportPage(absl::string_view json);

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_REPLAY_H_
