// Descriptors as the names of policies and clients. Different paths never get the same name: `|`
// separates entries, `=` a key from its value, and those two and `%` are escaped within either.

#ifndef SLUICE_CORE_ENVOY_PATH_H_
#define SLUICE_CORE_ENVOY_PATH_H_

#include <string>

#include "absl/strings/string_view.h"

namespace sluice::envoy {

struct Entry {
  absl::string_view key;
  absl::string_view value;
};

// "envoy:DOMAIN", which the paths of the domain's rules extend.
std::string DomainPath(absl::string_view domain);

// Adds "key=value", or "key" alone if the value is empty.
void AppendToPath(const Entry& entry, std::string& path);

// Makes a path fit to be a client: not empty, and not too long. An error for a long one would let
// whoever controls a header past a filter that fails open, so a digest stands in for its end.
void FitAsClient(std::string& path);

}  // namespace sluice::envoy

#endif  // SLUICE_CORE_ENVOY_PATH_H_
