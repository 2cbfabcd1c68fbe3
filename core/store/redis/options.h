#ifndef SLUICE_CORE_STORE_REDIS_OPTIONS_H_
#define SLUICE_CORE_STORE_REDIS_OPTIONS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/units.h"

namespace sluice {

struct RedisAddress {
  std::string host;
  int port = 0;

  bool operator==(const RedisAddress&) const = default;
  std::string ToString() const;
  // UNAVAILABLE, naming this node.
  absl::Status Failure(absl::string_view cause) const;
};

struct RedisLogin {
  std::string user;
  std::string password;
  int database = 0;
};

struct RedisOptions {
  // The one server or any node of a cluster. Or else the Sentinels, if `primary_name` is set.
  std::vector<RedisAddress> addresses;
  std::string primary_name;
  RedisLogin login;
  RedisLogin sentinel_login;

  bool tls = false;
  // Paths of PEM files. With no CA, the system's are trusted. The other two are for a server that
  // asks for a client certificate.
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;

  // Starts every key. Servers share their counters if they share this and their kind of clock.
  std::string prefix = "sluice:";
  // How long a node may be silent while calls wait for it.
  Micros timeout = 100 * kMillisecond;
  // How long a new server that finds no secret in Redis leaves to running ones to put theirs back.
  Micros secret_wait = 1500 * kMillisecond;
  // Whether requests carry their time. Otherwise Redis's clock is used.
  bool caller_clock = false;

  // Sets what the URL says, in either form. An error does not quote it, as it may hold a password.
  //
  //   redis[s]://[[USER][:PASSWORD]@]HOST[:PORT][/DATABASE]
  //   redis[s]+sentinel://[[USER][:PASSWORD]@]HOST[:PORT][,HOST[:PORT]...]/NAME[/DATABASE]
  absl::Status SetUrl(absl::string_view url);
  // As in "Redis at cache:6379".
  std::string Describe() const;
};

// Whether the text is meant as a URL for SetUrl, well formed or not.
bool IsRedisUrl(absl::string_view text);

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_REDIS_OPTIONS_H_
