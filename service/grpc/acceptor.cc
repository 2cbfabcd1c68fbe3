#include "service/grpc/acceptor.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"

namespace sluice {
namespace {

ino_t InodeOf(int fd) {
  struct stat file {};
  return fstat(fd, &file) == 0 ? file.st_ino : 0;
}

}  // namespace

Acceptor::Acceptor(Descriptor listener, size_t max_connections, std::function<void(int)> serve)
    : listener_(std::move(listener)),
      max_connections_(max_connections),
      serve_(std::move(serve)),
      thread_([this] { Run(); }) {}

void Acceptor::Stop() {
  if (!thread_.joinable()) return;
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

// Through a copy, since gRPC may close a descriptor at any moment and another file then take its
// number.
void Acceptor::HangUpOnAll() {
  for (const auto& [fd, inode] : connections_) {
    const Descriptor copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (InodeOf(copy.get()) == inode) shutdown(copy.get(), SHUT_RDWR);
  }
}

void Acceptor::Run() {
  pollfd waiting{.fd = listener_.get(), .events = POLLIN};
  while (poll(&waiting, 1, -1) < 0 || (waiting.revents & POLLHUP) == 0) {
    Descriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!connection.is_open()) {
      if (errno == EAGAIN || errno == ECONNABORTED || errno == EINVAL) continue;
      Log(LogLevel::kWarning, absl::ErrnoToStatus(errno, "cannot accept a connection").message());
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    } else if (!HasRoom()) {
      Log(LogLevel::kWarning,
          absl::StrCat("refused a connection, as the limit of ", max_connections_,
                       " is reached: raise --max-connections"));
    } else {
      const int on = 1;
      setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      connections_[connection.get()] = InodeOf(connection.get());
      serve_(connection.Release());
    }
  }
}

bool Acceptor::HasRoom() {
  if (connections_.size() < max_connections_) return true;
  absl::erase_if(connections_, [](const auto& open) { return InodeOf(open.first) != open.second; });
  return connections_.size() < max_connections_;
}

}  // namespace sluice
