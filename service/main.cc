#include <sys/resource.h>

#include <csignal>
#include <iostream>
#include <memory>
#include <variant>

#include "absl/synchronization/mutex.h"
#include "core/base/log.h"
#include "service/flags/flags.h"
#include "service/grpc/library_logs.h"
#include "service/server.h"

namespace {

// How often files are looked at, between signals.
constexpr timespec kRefreshEvery = {.tv_nsec = 200'000'000};

// Returns the signals that the main thread waits for, which every later thread leaves to it.
sigset_t PrepareProcess() {
  // Debian's Abseil checks for deadlocks on every lock, gRPC's included.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  for (const int ignored : {SIGPIPE, SIGIO, SIGXFSZ}) std::signal(ignored, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int awaited : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, awaited);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

}  // namespace

int main(int argc, char** argv) {
  const std::variant<sluice::ServerOptions, int> flags = sluice::ParseFlags(argc, argv);
  if (const int* exit_code = std::get_if<int>(&flags)) return *exit_code;
  const auto& options = std::get<sluice::ServerOptions>(flags);
  const sigset_t signals = PrepareProcess();
  sluice::ConfigureLog(options.log_level, options.log_format);
  sluice::CaptureLibraryLogs();

  const absl::StatusOr<std::unique_ptr<sluice::Server>> server = sluice::Server::Start(options);
  if (!server.ok()) {
    sluice::Log(sluice::LogLevel::kError, server.status().message());
    return 1;
  }
  std::cout << "sluiced ready on " << (*server)->Addresses() << std::endl;
  while (true) {
    const int signal = sigtimedwait(&signals, nullptr, &kRefreshEvery);
    if (signal == SIGTERM || signal == SIGINT) break;
    (*server)->Refresh(/*reload_all=*/signal == SIGHUP);
  }
  sluice::Log(sluice::LogLevel::kInfo, "draining, and then stopping");
  return 0;
}
