#include "tests/client/library/scripted_server.h"

#include <chrono>
#include <stdexcept>
#include <utility>

#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"

namespace sluice::testing {

ScriptedServer::ScriptedServer(Script script, int port) : script_(std::move(script)), port_(port) {
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address(), grpc::InsecureServerCredentials(), &port_);
  builder.RegisterService(this);
  server_ = builder.BuildAndStart();
  if (server_ == nullptr) throw std::runtime_error("the scripted server did not start");
}

ScriptedServer::~ScriptedServer() {
  Release();
  server_->Shutdown(std::chrono::system_clock::now());
}

std::vector<ScriptedServer::Names> ScriptedServer::messages() const {
  const std::lock_guard lock(mutex_);
  return messages_;
}

ScriptedServer::Names ScriptedServer::names() const {
  Names all;
  for (const Names& message : messages()) all.insert(all.end(), message.begin(), message.end());
  return all;
}

grpc::Status ScriptedServer::Drain(grpc::ServerContext& context) {
  context.AddTrailingMetadata("sluice-unanswered", "undecided");
  return {grpc::StatusCode::UNAVAILABLE, "draining"};
}

grpc::Status ScriptedServer::StreamAllow(
    grpc::ServerContext* context,
    grpc::ServerReaderWriter<v1::StreamAllowResponse, v1::StreamAllowRequest>* stream) {
  v1::StreamAllowRequest message;
  while (stream->Read(&message)) {
    Names names;
    v1::StreamAllowResponse reply;
    for (const v1::AllowRequest& request : message.requests()) {
      names.emplace_back(request.client());
      v1::AllowResponse& response = *reply.add_responses();
      response.set_allowed(true);
      response.set_limit(request.client());
    }
    if (!names.empty()) {
      std::unique_lock lock(mutex_);
      messages_.push_back(names);
      released_.wait(lock, [this] { return !held_; });
    }
    grpc::Status status = script_ ? script_(names, *context, reply) : grpc::Status::OK;
    if (!status.ok()) return status;
    stream->Write(reply);
  }
  return grpc::Status::OK;
}

void ScriptedServer::SetHeld(bool held) {
  const std::lock_guard lock(mutex_);
  held_ = held;
  released_.notify_all();
}

}  // namespace sluice::testing
