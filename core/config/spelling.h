#ifndef SLUICE_CORE_CONFIG_SPELLING_H_
#define SLUICE_CORE_CONFIG_SPELLING_H_

#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace sluice {

// "a, b or c".
std::string Alternatives(absl::Span<const absl::string_view> words);

// The mend for a `word` that is none of `known`: `did you mean "burst"?` if one of them is close,
// and otherwise "expected a, b or c".
std::string SuggestSpelling(absl::string_view word, absl::Span<const absl::string_view> known);

}  // namespace sluice

#endif  // SLUICE_CORE_CONFIG_SPELLING_H_
