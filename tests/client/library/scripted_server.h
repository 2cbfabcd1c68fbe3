#ifndef SLUICE_TESTS_CLIENT_LIBRARY_SCRIPTED_SERVER_H_
#define SLUICE_TESTS_CLIENT_LIBRARY_SCRIPTED_SERVER_H_

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "grpcpp/server.h"
#include "sluice/v1/rate_limiter.grpc.pb.h"

namespace sluice::testing {

// Serves StreamAllow on loopback and records what arrives. It allows every request, and echoes the
// client's name in `limit`, so that a test can tell whose answer it got.
class ScriptedServer final : public v1::RateLimiter::Service {
 public:
  using Names = std::vector<std::string>;
  // Runs before each reply, which it may change. An error ends the stream instead.
  using Script =
      std::function<grpc::Status(const Names&, grpc::ServerContext&, v1::StreamAllowResponse&)>;

  explicit ScriptedServer(Script script = {}, int port = 0);
  ~ScriptedServer() override;

  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

  // Between these, no message with requests is answered.
  void Hold() { SetHeld(true); }
  void Release() { SetHeld(false); }

  // The messages that held requests, and all of their clients.
  std::vector<Names> messages() const;
  Names names() const;

  // How a draining server ends a stream.
  static grpc::Status Drain(grpc::ServerContext& context);

  grpc::Status StreamAllow(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::StreamAllowResponse, v1::StreamAllowRequest>* stream) override;

 private:
  void SetHeld(bool held);

  const Script script_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  bool held_ = false;
  std::vector<Names> messages_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CLIENT_LIBRARY_SCRIPTED_SERVER_H_
