#ifndef SLUICE_TESTS_CLIENT_LIBRARY_CALLS_H_
#define SLUICE_TESTS_CLIENT_LIBRARY_CALLS_H_

#include <chrono>
#include <future>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "sluice/client.h"

namespace sluice::testing {

using Outcome = absl::StatusOr<Client::Decision>;

// A client so patient that a slow machine fails no call.
inline Client ClientOf(const std::string& server, Client::Options options = {}) {
  options.server = server;
  options.timeout = std::chrono::seconds(60);
  return Client::Create(std::move(options)).value();
}

inline std::future<Outcome> StartAllow(Client& client, Client::Request request) {
  const auto promise = std::make_shared<std::promise<Outcome>>();
  client.AllowAsync(std::move(request),
                    [promise](Outcome outcome) { promise->set_value(std::move(outcome)); });
  return promise->get_future();
}

// "allowed", "refused", or the error's code and message.
inline std::string Gist(const Outcome& outcome) {
  if (!outcome.ok()) return outcome.status().ToString();
  return outcome->allowed ? "allowed" : "refused";
}

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CLIENT_LIBRARY_CALLS_H_
