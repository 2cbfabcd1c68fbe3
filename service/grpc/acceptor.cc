#include "service/grpc/acceptor.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/log.h"

namespace sluice {
namespace {

ino_t InodeOf(int fd) {
  struct stat file {};
  return fstat(fd, &file) == 0 ? file.st_ino : 0;
}

// gRPC may close a descriptor at any moment, and another file then take its number. A copy stays
// the same. It is not open if the connection has gone.
Descriptor CopyOf(int fd, ino_t inode) {
  Descriptor copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  return InodeOf(copy.get()) == inode ? std::move(copy) : Descriptor();
}

// As gRPC names it, but for the brackets of IPv6. All peers on a Unix socket have the same name.
std::string NameOf(const sockaddr_storage& peer) {
  if (peer.ss_family == AF_UNIX) return "unix:";
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&peer), sizeof peer, host.data(), host.size(),
              port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  const absl::string_view address = absl::StripPrefix(host.data(), "::ffff:");
  return absl::StrCat(absl::StrContains(address, ':') ? "ipv6:" : "ipv4:", address, ":",
                      port.data());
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

void Acceptor::HangUpOnAll() {
  const ScopedLock lock(mutex_);
  for (const auto& [fd, connection] : connections_)
    shutdown(CopyOf(fd, connection.inode).get(), SHUT_RDWR);
}

void Acceptor::HangUpOn(absl::string_view grpc_peer) {
  const std::string peer = absl::StrReplaceAll(grpc_peer, {{"%5B", ""}, {"%5D", ""}});
  const ScopedLock lock(mutex_);
  for (const auto& [fd, connection] : connections_) {
    if (connection.peer != peer) continue;
    const Descriptor copy = CopyOf(fd, connection.inode);
    if (shutdown(copy.get(), SHUT_RDWR) != 0) continue;
    // Or gRPC would read it all before it saw the end.
    for (std::array<char, 65'536> bytes; recv(copy.get(), bytes.data(), bytes.size(), 0) > 0;) {
    }
    Log(LogLevel::kWarning,
        absl::StrCat("hung up on ", peer,
                     ", whose calls time out before their turn: --http-listen serves unary calls "
                     "with far less work"));
  }
}

void Acceptor::Run() {
  pollfd waiting{.fd = listener_.get(), .events = POLLIN};
  while (poll(&waiting, 1, -1) < 0 || (waiting.revents & POLLHUP) == 0) {
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    Descriptor connection(accept4(listener_.get(), reinterpret_cast<sockaddr*>(&peer), &size,
                                  SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!connection.is_open()) {
      if (errno == EAGAIN || errno == ECONNABORTED || errno == EINVAL) continue;
      Log(LogLevel::kWarning, absl::ErrnoToStatus(errno, "cannot accept a connection").message());
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    } else if (!Add(connection.get(), NameOf(peer))) {
      Log(LogLevel::kWarning,
          absl::StrCat("refused a connection, as the limit of ", max_connections_,
                       " is reached: raise --max-connections"));
    } else {
      const int on = 1;
      setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      serve_(connection.Release());
    }
  }
}

bool Acceptor::Add(int fd, std::string peer) {
  const ScopedLock lock(mutex_);
  if (connections_.size() >= max_connections_) {
    absl::erase_if(connections_,
                   [](const auto& open) { return InodeOf(open.first) != open.second.inode; });
  }
  if (connections_.size() >= max_connections_) return false;
  connections_[fd] = {InodeOf(fd), std::move(peer)};
  return true;
}

}  // namespace sluice
