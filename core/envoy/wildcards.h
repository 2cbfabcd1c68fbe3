#ifndef SLUICE_CORE_ENVOY_WILDCARDS_H_
#define SLUICE_CORE_ENVOY_WILDCARDS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace sluice::envoy {

// Whether the whole text fits a pattern that has at least one `*`, which stands for any text.
bool MatchesWildcard(absl::string_view pattern, absl::string_view text);

// Patterns in order. They are filed by what precedes their first `*`, so a search tries only those
// that the text starts like.
class Wildcards {
 public:
  void Add(absl::string_view pattern);

  // The earliest pattern that the text fits, or null.
  const std::string* FirstMatch(absl::string_view text) const;

 private:
  std::vector<std::string> patterns_;
  absl::flat_hash_map<std::string, std::vector<size_t>> by_prefix_;
  std::vector<size_t> prefix_sizes_;
};

}  // namespace sluice::envoy

#endif  // SLUICE_CORE_ENVOY_WILDCARDS_H_
