#include "web/page.h"

#include <sodium.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "embedded/kPageScript.h"
#include "embedded/kPageStyle.h"

namespace sluice {
namespace {

constexpr char kDocument[] = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; )"
                             R"(connect-src 'self'; img-src data:; style-src $1; script-src $2">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>$0</title>
<style>$3</style>
<main></main>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">$4</script>
<script>$5</script>
</html>
)";

// How a Content-Security-Policy names the one text that it allows.
std::string SourceHash(absl::string_view text) {
  std::string digest(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(reinterpret_cast<unsigned char*>(digest.data()),
                     reinterpret_cast<const unsigned char*>(text.data()), text.size());
  return absl::StrCat("'sha256-", absl::Base64Escape(digest), "'");
}

}  // namespace

std::string Page(absl::string_view title, absl::string_view script, absl::string_view json) {
  const std::string code = absl::StrCat(embedded::kPageScript, script);
  // In JSON a < can stand only within a string, and escaped it cannot end the element.
  return absl::Substitute(kDocument, title, SourceHash(embedded::kPageStyle), SourceHash(code),
                          embedded::kPageStyle, absl::StrReplaceAll(json, {{"<", "\\u003c"}}),
                          code);
}

}  // namespace sluice
