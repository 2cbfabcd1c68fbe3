#ifndef SLUICE_SERVICE_ACCESS_OPTIONS_H_
#define SLUICE_SERVICE_ACCESS_OPTIONS_H_

#include <string>
#include <vector>

namespace sluice {

struct AccessOptions {
  // Paths, each empty if it is not configured.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
  std::string admin_token_file;
  // If there are any, a client's certificate must have one of them as a DNS or URI name.
  std::vector<std::string> tls_client_names;
  bool allow_unauthenticated = false;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_ACCESS_OPTIONS_H_
