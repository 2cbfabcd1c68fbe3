#ifndef SLUICE_TESTS_SUPPORT_PROCESS_H_
#define SLUICE_TESTS_SUPPORT_PROCESS_H_

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/temp_dir.h"

namespace sluice::testing {

// A child process, which is killed when this object or the test program goes. It inherits the
// environment less the SLUICE_ variables. Its output goes to files, so it never blocks on a pipe.
class Process {
 public:
  // `command[0]` is a path or a program on PATH. `environment` holds NAME=VALUE entries to add.
  explicit Process(const std::vector<std::string>& command,
                   const std::vector<std::string>& environment = {}, const std::string& input = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;
  bool Running();
  // The exit code, or 128 plus the signal that ended it.
  int Wait();

  // What it has written so far.
  std::string out() const;
  std::string err() const;

 private:
  void Reap(int flags);

  TempDir files_;
  pid_t pid_ = -1;
  std::optional<int> exit_code_;
};

struct Finished {
  int exit_code;
  std::string out;
  std::string err;
};

// Runs a command to its end. A missing program exits with 127.
Finished RunToEnd(const std::vector<std::string>& command,
                  const std::vector<std::string>& environment = {}, const std::string& input = "");

// Polls for something that another process or thread does. False if it never comes true.
bool Eventually(const std::function<bool()>& condition,
                std::chrono::seconds patience = std::chrono::seconds(30));

// A loopback port that was free a moment ago, for servers that cannot be given port 0.
int FreePort();

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_PROCESS_H_
