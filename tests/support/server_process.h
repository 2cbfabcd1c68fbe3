#ifndef SLUICE_TESTS_SUPPORT_SERVER_PROCESS_H_
#define SLUICE_TESTS_SUPPORT_SERVER_PROCESS_H_

#include <memory>
#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {

// The path of a built program, such as "sluiced".
std::string Program(const std::string& name);

// A real sluiced that is ready to serve. Unless the flags say otherwise it listens on a free
// loopback port and has a state directory of its own. Throws if it does not start.
class ServerProcess {
 public:
  explicit ServerProcess(const std::vector<std::string>& flags = {},
                         std::vector<std::string> environment = {});

  // HOST:PORT, from its ready line. The others need their flags, with 127.0.0.1:0.
  const std::string& address() const { return address_; }
  const std::string& http_address() const { return http_address_; }
  const std::string& metrics_address() const { return metrics_address_; }
  Process& process() { return *process_; }

 private:
  TempDir state_;
  std::unique_ptr<Process> process_;
  std::string address_;
  std::string http_address_;
  std::string metrics_address_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_SERVER_PROCESS_H_
