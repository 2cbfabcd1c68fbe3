#include "tests/support/server_process.h"

#include <sstream>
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

  // "sluiced ready on ADDRESS", and then perhaps "and http://ADDRESS".
  std::istringstream line(process_->out());
  std::string word;
  std::string url;
  line >> word >> word >> word >> address_ >> word >> url;
  if (!url.empty()) http_address_ = url.substr(url.find("//") + 2);
}

}  // namespace sluice::testing
