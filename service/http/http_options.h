#ifndef SLUICE_SERVICE_HTTP_HTTP_OPTIONS_H_
#define SLUICE_SERVICE_HTTP_HTTP_OPTIONS_H_

#include <cstdint>
#include <string>

#include "service/http/listener.h"

namespace sluice {

inline constexpr char kForwardedFor[] = "X-Forwarded-For";

// How the gate tells who is asking.
struct GateOptions {
  std::string client_header = kForwardedFor;
  // If positive, the header is a list to which this many of the operator's own proxies each add an
  // entry. 0 means 1 for X-Forwarded-For, and that any other header is one name.
  int64_t trusted_hops = 0;
};

struct HttpOptions {
  std::string listen;  // Empty if HTTP is off.
  ListenerOptions listener;
  GateOptions gate;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_HTTP_OPTIONS_H_
