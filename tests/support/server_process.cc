#include "tests/support/server_process.h"

#include <regex>
#include <stdexcept>

namespace sluice::testing {

std::string Program(const std::string& name) { return SLUICE_BIN_DIR "/" + name; }

ServerProcess::ServerProcess(const std::vector<std::string>& flags,
                             std::vector<std::string> environment) {
  std::vector<std::string> command = {Program("sluiced")};
  command.insert(command.end(), flags.begin(), flags.end());
  environment.emplace_back("SLUICE_LISTEN=127.0.0.1:0");
  environment.push_back("STATE_DIRECTORY=" + state_.path());
  process_ = std::make_unique<Process>(command, environment);
  const auto ready = [&] { return process_->out().ends_with('\n'); };
  Eventually([&] { return ready() || !process_->Running(); });
  if (!ready()) throw std::runtime_error("sluiced did not start: " + process_->err());

  const auto address_after = [line = process_->out()](const std::string& words) {
    std::smatch match;
    std::regex_search(line, match, std::regex(words + R"( (?:https?://)?(\S+))"));
    return match.str(1);
  };
  address_ = address_after("ready on");
  http_address_ = address_after(" and");
  metrics_address_ = address_after("with metrics on");
}

}  // namespace sluice::testing
