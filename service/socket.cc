#include "service/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

absl::StatusOr<Descriptor> BindAndListen(const sockaddr* address, socklen_t size) {
  Descriptor listener(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (listener.is_open() &&
      setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      bind(listener.get(), address, size) == 0 && listen(listener.get(), SOMAXCONN) == 0) {
    return listener;
  }
  if (errno != EADDRINUSE) return absl::ErrnoToStatus(errno, "cannot listen");
  return absl::AlreadyExistsError(
      "the address is already in use: stop the server that has it, or choose another");
}

absl::StatusOr<ListeningSocket> ListenOnPath(absl::string_view path, std::optional<mode_t> mode) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return absl::InvalidArgumentError("a socket's path has from 1 to 107 bytes");
  }
  path.copy(address.sun_path, path.size());
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);

  // A socket that nobody answers was left by a server that is gone.
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  std::error_code ignored;
  if (std::filesystem::is_socket(address.sun_path, ignored) &&
      connect(probe.get(), generic, sizeof address) != 0 && errno == ECONNREFUSED) {
    unlink(address.sun_path);
  }
  SLUICE_ASSIGN_OR_RETURN(Descriptor listener, BindAndListen(generic, sizeof address));
  if (mode && chmod(address.sun_path, *mode) != 0)
    return absl::ErrnoToStatus(errno, "cannot set its mode");
  return ListeningSocket{std::move(listener), absl::StrCat("unix:", path)};
}

absl::StatusOr<ListeningSocket> ListenOnPort(const std::string& address) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return absl::InvalidArgumentError("write it like 127.0.0.1:50051, [::1]:50051 or unix:PATH");
  }
  const std::string host = address.substr(0, colon);
  const std::string bare_host(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(bare_host.c_str(), absl::StrCat(port).c_str(), &hints, &found)) {
    return absl::InvalidArgumentError(absl::StrCat("cannot find the host: ", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  SLUICE_ASSIGN_OR_RETURN(Descriptor listener, BindAndListen(found->ai_addr, found->ai_addrlen));

  sockaddr_in6 bound{};  // The port is in the same place for both families.
  socklen_t size = sizeof bound;
  getsockname(listener.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  return ListeningSocket{std::move(listener), absl::StrCat(host, ":", ntohs(bound.sin6_port))};
}

}  // namespace

absl::StatusOr<ListeningSocket> Listen(absl::string_view flag, const std::string& address,
                                       std::optional<mode_t> mode) {
  absl::string_view path = address;
  absl::StatusOr<ListeningSocket> socket = absl::ConsumePrefix(&path, "unix:")
                                               ? ListenOnPath(absl::StripPrefix(path, "//"), mode)
                                               : ListenOnPort(address);
  if (socket.ok()) return socket;
  return absl::Status(socket.status().code(),
                      absl::StrCat(flag, " ", Printable(address), ": ", socket.status().message()));
}

}  // namespace sluice
