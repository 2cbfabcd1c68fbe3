#include "core/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <chrono>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/mutex.h"
#include "core/base/text.h"

namespace sluice {
namespace {

constexpr int kLinesPerMinute = 20;

spdlog::level::level_enum SpdlogLevel(LogLevel level) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info,
                                                   spdlog::level::warn, spdlog::level::err};
  return kLevels[static_cast<int>(level)];
}

class ProcessLog {
 public:
  // Never destroyed, since threads may log while the process exits.
  static ProcessLog& Get() {
    static auto* const log = new ProcessLog;
    return *log;
  }

  void Configure(LogLevel least, LogFormat format) {
    const ScopedLock lock(mutex_);
    format_ = format;
    logger_.set_level(SpdlogLevel(least));
    logger_.set_pattern(format == LogFormat::kJson
                            ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%v})"
                            : "%Y-%m-%dT%T.%eZ %l %v",
                        spdlog::pattern_time_type::utc);
  }

  void Write(LogLevel level, absl::string_view message, const char* file, int line) {
    const ScopedLock lock(mutex_);
    Source& source = sources_[{file, line}];
    const auto now = std::chrono::steady_clock::now();
    if (now >= source.minute_ends) {
      source.minute_ends = now + std::chrono::minutes(1);
      source.written = 0;
    }
    if (source.written == kLinesPerMinute) {
      ++source.left_out;
      return;
    }
    ++source.written;
    std::string text(message);
    if (const int64_t left_out = std::exchange(source.left_out, 0)) {
      absl::StrAppend(&text, " (and ", left_out, " like it, left out)");
    }
    text = format_ == LogFormat::kJson ? JsonString(text) : Printable(text);
    logger_.log(SpdlogLevel(level), spdlog::string_view_t(text));
  }

 private:
  struct Source {
    std::chrono::steady_clock::time_point minute_ends;
    int written = 0;
    int64_t left_out = 0;
  };

  ProcessLog() { Configure(LogLevel::kInfo, LogFormat::kText); }

  Mutex mutex_;
  spdlog::logger logger_ ABSL_GUARDED_BY(mutex_){"sluice",
                                                 std::make_shared<spdlog::sinks::stderr_sink_st>()};
  LogFormat format_ ABSL_GUARDED_BY(mutex_) = LogFormat::kText;
  absl::flat_hash_map<std::pair<const char*, int>, Source> sources_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void ConfigureLog(LogLevel least, LogFormat format) { ProcessLog::Get().Configure(least, format); }

void Log(LogLevel level, absl::string_view message, const char* file, int line) {
  ProcessLog::Get().Write(level, message, file, line);
}

}  // namespace sluice
