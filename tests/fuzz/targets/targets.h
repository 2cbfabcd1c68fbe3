#ifndef SLUICE_TESTS_FUZZ_TARGETS_TARGETS_H_
#define SLUICE_TESTS_FUZZ_TARGETS_TARGETS_H_

// Each takes any bytes, and throws if a promise is broken. Each returns whether the input got past
// every check and had requests decided.

#include <stdexcept>

#include "absl/strings/string_view.h"

namespace sluice::testing {

// What parts an input that holds several things.
inline constexpr char kFuzzSeparator[] = "\xfe\xfe";

// A log's bytes or, so that checksums do not hide what is behind them, its frames' payloads. Those
// are in format 2 if they follow a "2", and otherwise in format 1.
bool FuzzStateReader(absl::string_view input);
// A policy file, or one of Envoy's rule files.
bool FuzzPolicyLoader(absl::string_view input);
// A run of calls, each a byte that picks the method and then its message.
bool FuzzRequestHandlers(absl::string_view input);
// A run of turns, each a byte that says what the connection does and then the bytes that it has
// read.
bool FuzzHttp2Session(absl::string_view input);

inline void Require(bool promise, const char* what) {
  if (!promise) throw std::logic_error(what);
}

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_FUZZ_TARGETS_TARGETS_H_
