#ifndef SLUICE_SERVICE_OPTIONS_H_
#define SLUICE_SERVICE_OPTIONS_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/log.h"
#include "core/policy/spec.h"
#include "core/store/redis/options.h"
#include "core/units.h"
#include "service/access_options.h"
#include "service/http/http_options.h"

namespace sluice {

inline constexpr int64_t kLeastMaxMemory = int64_t{1} << 20;
inline constexpr int64_t kLeastMaxCallMemory = int64_t{16} << 20;
inline constexpr int64_t kMetricsConnections = 32;

// Everything that sluiced's flags say. service/flags/ reads and checks them, and
// FitToResources chooses the threads and the caps on memory that are 0.
struct ServerOptions {
  std::string listen = "127.0.0.1:50051";
  int64_t threads = 0;
  int64_t max_connections = 10'000;
  Micros max_connection_age = 0;  // 0 for none.
  int64_t max_call_memory = 0;
  std::optional<mode_t> socket_mode;
  Micros drain_delay = 0;
  HttpOptions http;
  std::string metrics_listen;

  // The `default` policy, as the four limit flags give it.
  std::vector<LimitSpec> limits;
  std::string config;
  std::string envoy_config;
  bool envoy_merge_domains = false;
  bool envoy_shadow_mode = false;

  bool caller_clock = false;
  std::string store;  // Empty means the default for the clock.
  std::string restore;
  int64_t max_memory = 0;
  RedisOptions redis;  // But for what the URL in `store` says, and the passwords.
  std::string redis_password_file;
  std::string sentinel_password_file;

  AccessOptions access;

  LogLevel log_level = LogLevel::kInfo;
  LogFormat log_format = LogFormat::kText;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_OPTIONS_H_
