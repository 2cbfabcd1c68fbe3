#ifndef SLUICE_CLIENT_LIBRARY_CONNECTION_H_
#define SLUICE_CLIENT_LIBRARY_CONNECTION_H_

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/status/status.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"
#include "grpcpp/security/credentials.h"
#include "sluice/client.h"

namespace sluice::client {

using Instant = std::chrono::steady_clock::time_point;

// The way to one server: its address, the credentials and the channel. Thread-safe.
class Connection {
 public:
  // The least time between attempts to connect.
  static constexpr std::chrono::milliseconds kRedialInterval{100};

  // `options` must have passed Check.
  explicit Connection(Client::Options options);
  static absl::Status Check(const Client::Options& options);

  const Client::Options& options() const { return options_; }

  // The time allowed for a call that asks for `timeout`.
  Client::Duration Timeout(std::optional<Client::Duration> timeout) const;

  // The channel for a new call. One that has failed is replaced, which gRPC's own back-off would
  // put off for up to two minutes.
  std::shared_ptr<grpc::Channel> Channel();

  // Makes later calls connect afresh, and so look the address up again.
  void HangUp();

  // Adds the token to a call.
  void Authorize(grpc::ClientContext& context) const;

  // A call's status as the caller sees it. A failure to reach the server names the address.
  absl::Status Explain(const grpc::Status& status) const;

 private:
  const Client::Options options_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_;
  Instant dialled_;
};

}  // namespace sluice::client

#endif  // SLUICE_CLIENT_LIBRARY_CONNECTION_H_
