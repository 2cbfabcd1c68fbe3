#ifndef SLUICE_CLIENT_LIBRARY_CONNECT_ERRNO_H_
#define SLUICE_CLIENT_LIBRARY_CONNECT_ERRNO_H_

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace sluice::client {

// Call this before making a channel. gRPC 1.51 takes a lock between connect() and reading errno.
// The first time that any of Abseil's locks has to wait, it looks for the CPU's frequency in files
// that may not exist, and the connection then fails with "No such file or directory". So wait once
// now.
inline void ProtectConnectErrno() {
  [[maybe_unused]] static const bool kWaited =
      absl::Notification().WaitForNotificationWithTimeout(absl::Microseconds(1));
}

}  // namespace sluice::client

#endif  // SLUICE_CLIENT_LIBRARY_CONNECT_ERRNO_H_
