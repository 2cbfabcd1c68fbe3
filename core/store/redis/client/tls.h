#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_TLS_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_TLS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/store/redis/options.h"

struct ssl_st;
namespace boost::asio::ssl {
class context;
}

namespace sluice::redis {

// What it takes to speak TLS only to a server whose certificate is trusted and names it.
class Tls {
 public:
  // Null if the options ask for none.
  static absl::StatusOr<std::shared_ptr<Tls>> Load(const RedisOptions& options);

  boost::asio::ssl::context& context() const { return *context_; }

  // Clusters and Sentinels give their nodes' addresses while the certificates often hold only a
  // name, so a node known by address must show the first name in the URL, if that has one.
  void ExpectHost(ssl_st& session, const std::string& host) const;

  // Why the session's peer was not trusted, or empty if that is not why it failed.
  static std::string Distrust(const ssl_st& session);

 private:
  std::shared_ptr<boost::asio::ssl::context> context_;
  std::string url_host_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_TLS_H_
