#include "core/envoy/wildcards.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace sluice::envoy {

// Taking each inner part at its first occurrence leaves the most room for the rest.
bool MatchesWildcard(absl::string_view pattern, absl::string_view text) {
  const size_t first = pattern.find('*');
  const size_t last = pattern.rfind('*');
  if (!absl::ConsumePrefix(&text, pattern.substr(0, first)) ||
      !absl::ConsumeSuffix(&text, pattern.substr(last + 1))) {
    return false;
  }
  for (const absl::string_view part :
       absl::StrSplit(pattern.substr(first, last - first), '*', absl::SkipEmpty())) {
    const size_t found = text.find(part);
    if (found == absl::string_view::npos) return false;
    text.remove_prefix(found + part.size());
  }
  return true;
}

void Wildcards::Add(absl::string_view pattern) {
  const size_t size = pattern.find('*');
  by_prefix_[pattern.substr(0, size)].push_back(patterns_.size());
  patterns_.emplace_back(pattern);
  if (std::find(prefix_sizes_.begin(), prefix_sizes_.end(), size) == prefix_sizes_.end()) {
    prefix_sizes_.push_back(size);
  }
}

const std::string* Wildcards::FirstMatch(absl::string_view text) const {
  size_t earliest = patterns_.size();
  for (const size_t size : prefix_sizes_) {
    if (size > text.size()) continue;
    const auto filed = by_prefix_.find(text.substr(0, size));
    if (filed == by_prefix_.end()) continue;
    for (const size_t place : filed->second) {
      if (place > earliest) break;
      if (MatchesWildcard(patterns_[place], text)) earliest = place;
    }
  }
  return earliest < patterns_.size() ? &patterns_[earliest] : nullptr;
}

}  // namespace sluice::envoy
