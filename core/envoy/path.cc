#include "core/envoy/path.h"

#include <sodium.h>

#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/config/policy_file.h"
#include "core/units.h"

namespace sluice::envoy {
namespace {

constexpr size_t kReadableBytes = 128;

void AppendEscaped(absl::string_view text, std::string& path) {
  for (const char c : text) {
    if (c == '|' || c == '=' || c == '%') {
      absl::StrAppend(&path, "%", absl::Hex(c));
    } else {
      path += c;
    }
  }
}

}  // namespace

std::string DomainPath(absl::string_view domain) {
  std::string path = kEnvoyPolicyPrefix;
  AppendEscaped(domain, path);
  return path;
}

void AppendToPath(const Entry& entry, std::string& path) {
  if (!path.empty()) path += '|';
  AppendEscaped(entry.key, path);
  if (entry.value.empty() && !entry.key.empty()) return;
  path += '=';
  AppendEscaped(entry.value, path);
}

void FitAsClient(std::string& path) {
  if (path.empty()) path = "|";
  if (path.size() <= kMaxClientBytes) return;
  std::array<char, crypto_hash_sha256_BYTES> digest;
  crypto_hash_sha256(reinterpret_cast<unsigned char*>(digest.data()),
                     reinterpret_cast<const unsigned char*>(path.data()), path.size());
  path = absl::StrCat(Truncated(path, kReadableBytes), "||",
                      absl::BytesToHexString({digest.data(), digest.size()}));
}

}  // namespace sluice::envoy
