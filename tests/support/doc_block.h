#ifndef SLUICE_TESTS_SUPPORT_DOC_BLOCK_H_
#define SLUICE_TESTS_SUPPORT_DOC_BLOCK_H_

#include <stdexcept>
#include <string>

#include "tests/support/temp_dir.h"

namespace sluice::testing {

// The first fenced block in docs/`page` that is in `language` and begins with `start`.
inline std::string DocBlock(const std::string& page, const std::string& language,
                            const std::string& start = "") {
  const std::string text = Contents(SLUICE_SOURCE_DIR "/docs/" + page);
  const std::string fence = "```" + language + "\n";
  const size_t found = text.find(fence + start);
  if (found == std::string::npos) throw std::runtime_error(page + " has no such block");
  const size_t begin = found + fence.size();
  return text.substr(begin, text.find("```", begin) - begin);
}

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_DOC_BLOCK_H_
