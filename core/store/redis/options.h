#ifndef SLUICE_CORE_STORE_REDIS_OPTIONS_H_
#define SLUICE_CORE_STORE_REDIS_OPTIONS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/units.h"

namespace sluice {

struct RedisAddress {
  std::string host;
  int port = 6379;

  bool operator==(const RedisAddress&) const = default;
  std::string ToString() const;
  // UNAVAILABLE, naming this node.
  absl::Status Failure(absl::string_view cause) const;
};

struct RedisOptions {
  // The one server, or any node of a cluster.
  RedisAddress address;
  int database = 0;
  std::string user;
  std::string password;

  bool tls = false;
  // Paths of PEM files. With no CA, the system's are trusted. The other two are for a server that
  // asks for a client certificate.
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;

  // Starts every key. Servers share their counters if they share this and their kind of clock.
  std::string prefix = "sluice:";
  // How long a batch may take.
  Micros timeout = 100 * kMillisecond;
  // Whether requests carry their time. Otherwise Redis's clock is used.
  bool caller_clock = false;

  // Sets what "redis[s]://[[USER][:PASSWORD]@]HOST[:PORT][/DATABASE]" says. An error does not
  // quote the URL, which may hold a password.
  absl::Status SetUrl(absl::string_view url);
};

// Whether the text is meant as a URL for SetUrl, well formed or not.
bool IsRedisUrl(absl::string_view text);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_REDIS_OPTIONS_H_
