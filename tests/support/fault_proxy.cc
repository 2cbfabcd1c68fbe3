#include "tests/support/fault_proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <optional>
#include <stdexcept>
#include <string_view>

namespace sluice::testing {
namespace {

sockaddr_in LoopbackPort(int port) {
  return {AF_INET, htons(static_cast<uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
}

// Empty at the end.
std::string ReadSome(int socket) {
  char bytes[1 << 16];
  const ssize_t count = read(socket, bytes, sizeof bytes);
  return {bytes, count > 0 ? static_cast<size_t>(count) : 0};
}

void PassOn(int socket, std::string_view bytes) {
  send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

}  // namespace

FaultProxy::FaultProxy(int target_port, uint32_t seed)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      target_port_(target_port),
      random_(seed) {
  sockaddr_in address = LoopbackPort(0);
  socklen_t size = sizeof address;
  auto* const name = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_, name, size) != 0 || listen(listener_, 64) != 0 ||
      getsockname(listener_, name, &size) != 0) {
    throw std::runtime_error("the proxy cannot listen");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread([this] { Accept(); });
}

FaultProxy::~FaultProxy() {
  is_stopping_ = true;
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  relays_.clear();
  close(listener_);
}

void FaultProxy::Set(const Faults& faults) {
  const std::lock_guard lock(mutex_);
  faults_ = faults;
}

FaultProxy::Faults FaultProxy::faults() {
  const std::lock_guard lock(mutex_);
  return faults_;
}

bool FaultProxy::Happens(double Faults::*chance) {
  const std::lock_guard lock(mutex_);
  const bool happens = std::bernoulli_distribution(faults_.*chance)(random_);
  faults_made_ += happens ? 1 : 0;
  return happens;
}

void FaultProxy::Accept() {
  for (int client = 0; (client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    relays_.emplace_back([this, client] { Relay(client); });
  }
}

// A replica's link is left alone. Only Sluice starts with HELLO.
void FaultProxy::Relay(int client) {
  const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in target = LoopbackPort(target_port_);
  bool is_open = connect(server, reinterpret_cast<const sockaddr*>(&target), sizeof target) == 0;
  const int on = 1;
  for (const int end : {client, server}) setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  std::optional<bool> is_sluice;
  const auto happens = [&](double Faults::*chance) { return is_sluice == true && Happens(chance); };
  for (bool drops_replies = false; is_open && !is_stopping_;) {
    pollfd ends[] = {{client, POLLIN}, {server, POLLIN}};
    poll(ends, 2, 20);
    if (ends[0].revents != 0) {
      const std::string request = ReadSome(client);
      if (!is_sluice) is_sluice = request.find("HELLO") != std::string::npos;
      is_open = !request.empty() && !happens(&Faults::late_request);
      if (!is_open && !request.empty()) {
        shutdown(client, SHUT_RDWR);
        std::this_thread::sleep_for(faults().stall_time);
      }
      PassOn(server, request);
    }
    if (ends[1].revents == 0 || !is_open) continue;
    const std::string reply = ReadSome(server);
    drops_replies = drops_replies || happens(&Faults::drop);
    std::this_thread::sleep_for(happens(&Faults::stall) ? faults().stall_time : faults().delay);
    is_open = !reply.empty() && !happens(&Faults::cut);
    if (!drops_replies)
      PassOn(client, std::string_view(reply).substr(0, reply.size() / (is_open ? 1 : 2)));
  }
  close(client);
  close(server);
}

}  // namespace sluice::testing
