#include "core/store/redis/client/command.h"

#include <hiredis/hiredis.h>
#include <openssl/sha.h>

#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace sluice::redis {
namespace {

std::string Sha1(absl::string_view text) {
  char digest[SHA_DIGEST_LENGTH];
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(digest));
  return absl::BytesToHexString({digest, sizeof digest});
}

std::string Encode(absl::Span<const absl::string_view> words) {
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  starts.reserve(words.size());
  sizes.reserve(words.size());
  for (const absl::string_view word : words) {
    starts.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  char* bytes = nullptr;
  const auto size =
      redisFormatCommandArgv(&bytes, static_cast<int>(words.size()), starts.data(), sizes.data());
  std::string command(bytes, size);
  redisFreeCommand(bytes);
  return command;
}

// The words alone, without the count that comes before them.
std::string EncodeWords(absl::Span<const absl::string_view> words) {
  const std::string command = Encode(words);
  return command.substr(command.find('$'));
}

}  // namespace

Script::Script(std::string its_text) : text(std::move(its_text)), hash(Sha1(text)) {}

Command::Command(absl::Span<const absl::string_view> words) : bytes_(Encode(words)) {}

Command::Command(const Script& script, absl::Span<const std::string> keys,
                 absl::Span<const absl::string_view> arguments)
    : script_(&script) {
  const std::string key_count = absl::StrCat(keys.size());
  std::vector<absl::string_view> words;
  words.reserve(3 + keys.size() + arguments.size());
  words.assign({"EVALSHA", script.hash, key_count});
  words.insert(words.end(), keys.begin(), keys.end());
  words.insert(words.end(), arguments.begin(), arguments.end());
  bytes_ = Encode(words);
}

std::string Command::BytesWithScript() const {
  return std::string(bytes_).replace(bytes_.find('$'),
                                     EncodeWords({"EVALSHA", script_->hash}).size(),
                                     EncodeWords({"EVAL", script_->text}));
}

// Before Redis 7, what a script's command was refused for comes after other words.
bool Response::Is(absl::string_view code) const {
  return reply.is_error() && (absl::StartsWith(reply.text(), code) ||
                              absl::StrContains(reply.text(), absl::StrCat("-", code, " ")));
}

}  // namespace sluice::redis
