#ifndef SLUICE_SERVICE_SOCKET_H_
#define SLUICE_SERVICE_SOCKET_H_

#include <sys/types.h>

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/file.h"

namespace sluice {

struct ListeningSocket {
  Descriptor descriptor;  // Non-blocking.
  std::string address;    // As it was asked for, but with the real port in place of 0.
};

// Listens on "HOST:PORT" or "unix:PATH". It never shares an address with another server, which
// would double every limit. An error names `flag`. `mode` is for a Unix socket.
absl::StatusOr<ListeningSocket> Listen(absl::string_view flag, const std::string& address,
                                       std::optional<mode_t> mode = std::nullopt);

}  // namespace sluice

#endif  // SLUICE_SERVICE_SOCKET_H_
