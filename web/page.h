// The style and the chart code that Sluice's web pages share.

#ifndef SLUICE_WEB_PAGE_H_
#define SLUICE_WEB_PAGE_H_

#include <string>

#include "absl/strings/string_view.h"

namespace sluice {

// One self-contained HTML document. `script` draws it, with page.js in scope and the value of
// `json` as `data`. Only `json` may hold users' text. The document lets no other script run, and
// can fetch from nowhere but its own server.
std::string Page(absl::string_view title, absl::string_view script, absl::string_view json);

}  // namespace sluice

#endif  // SLUICE_WEB_PAGE_H_
