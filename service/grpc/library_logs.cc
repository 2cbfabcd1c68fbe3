#include "service/grpc/library_logs.h"

#include <google/protobuf/stubs/common.h>
#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"

// Protobuf 22 and gRPC 1.65 each gave up a logger of their own for Abseil's.
#if GOOGLE_PROTOBUF_VERSION >= 4022000
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#else
#include <google/protobuf/stubs/logging.h>
#endif

namespace sluice {
namespace {

void LogFromLibrary(bool is_error, absl::string_view message) {
  if (is_error) return Log(LogLevel::kWarning, absl::StrCat("gRPC: ", message));
  Log(LogLevel::kDebug, absl::StrCat("gRPC: ", message));
}

}  // namespace

void CaptureLibraryLogs() {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  static struct : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      LogFromLibrary(entry.log_severity() >= absl::LogSeverity::kError, entry.text_message());
    }
  } sink;
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(&sink);
#else
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char*, int, const std::string& message) {
        LogFromLibrary(level == google::protobuf::LOGLEVEL_FATAL, message);
      });
#endif
#if !defined(GRPC_CPP_VERSION_MINOR) || GRPC_CPP_VERSION_MINOR < 65
  gpr_set_log_function([](gpr_log_func_args* entry) {
    LogFromLibrary(entry->severity == GPR_LOG_SEVERITY_ERROR, entry->message);
  });
#endif
}

}  // namespace sluice
