// The forms in which `sluice replay` gives its report.

#ifndef SLUICE_CLIENT_CLI_REPLAY_OUTPUT_H_
#define SLUICE_CLIENT_CLI_REPLAY_OUTPUT_H_

#include <string>

#include "client/cli/output.h"
#include "client/replay/report.h"

namespace sluice::cli {

void PrintReplay(const replay::Report& report);
Json ReplayJson(const replay::Report& report);
std::string ReplayHtml(const replay::Report& report);

// Says on standard error what the figures leave out.
void WarnOfOmissions(const replay::Report& report);

}  // namespace sluice::cli

#endif  // SLUICE_CLIENT_CLI_REPLAY_OUTPUT_H_
