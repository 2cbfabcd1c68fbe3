#ifndef SLUICE_CLIENT_LIBRARY_CONNECTION_H_
#define SLUICE_CLIENT_LIBRARY_CONNECTION_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "core/base/mutex.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"
#include "sluice/client.h"

namespace sluice::client {

using Instant = std::chrono::steady_clock::time_point;

// One attempt to connect, and the connection that comes of it.
struct Link {
  void NoteAnswer() const { *just_verified = false; }

  std::shared_ptr<grpc::Channel> channel;
  // A TLS handshake has proved the server's identity, and the server has not answered since.
  std::shared_ptr<std::atomic<bool>> just_verified = std::make_shared<std::atomic<bool>>();
};

// The way to one server: its address, the credentials and the channel. Thread-safe.
class Connection {
 public:
  // The least time between attempts to connect.
  static constexpr std::chrono::milliseconds kRedialInterval{100};

  // `options` must have passed Check.
  explicit Connection(Client::Options options) : options_(std::move(options)) {}
  static absl::Status Check(const Client::Options& options);

  const Client::Options& options() const { return options_; }

  // The time allowed for a call that asks for `timeout`.
  Client::Duration Timeout(std::optional<Client::Duration> timeout) const;

  // The link for a new call. One that is down is replaced, where gRPC's own back-off would wait for
  // up to two minutes.
  Link CurrentLink();

  // Makes later calls connect afresh, and so look the address up again.
  void HangUp();

  // Adds the token to a call.
  void Authorize(grpc::ClientContext& context) const;

  // The status of a call on `link`, for the caller. A failure to reach the server names the
  // address.
  absl::Status Explain(const grpc::Status& status, const Link& link = {}) const;

 private:
  bool RefusesCertificate() const ABSL_LOCKS_EXCLUDED(probing_);

  const Client::Options options_;
  Mutex mutex_;
  Link link_ ABSL_GUARDED_BY(mutex_);
  Instant dialled_ ABSL_GUARDED_BY(mutex_);

  mutable Mutex probing_;
  mutable bool refuses_certificate_ ABSL_GUARDED_BY(probing_) = false;
  mutable Instant probe_again_ ABSL_GUARDED_BY(probing_);
};

}  // namespace sluice::client

#endif  // SLUICE_CLIENT_LIBRARY_CONNECTION_H_
