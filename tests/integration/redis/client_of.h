#ifndef SLUICE_TESTS_INTEGRATION_REDIS_CLIENT_OF_H_
#define SLUICE_TESTS_INTEGRATION_REDIS_CLIENT_OF_H_

#include <sluice/client.h>

#include <chrono>

#include "tests/support/server_process.h"

namespace sluice::testing {

inline Client ClientOf(const ServerProcess& server) {
  return *Client::Create({.server = server.address(), .timeout = std::chrono::seconds(30)});
}

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_INTEGRATION_REDIS_CLIENT_OF_H_
