#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_COMMAND_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_COMMAND_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/store/redis/client/reply.h"

namespace sluice::redis {

struct Script {
  explicit Script(std::string its_text);

  const std::string text;
  const std::string hash;  // What EVALSHA knows it by.
};

// A command as the bytes to send.
class Command {
 public:
  explicit Command(absl::Span<const absl::string_view> words);
  // The script must outlive the command.
  Command(const Script& script, absl::Span<const std::string> keys,
          absl::Span<const absl::string_view> arguments);

  const Script* script() const { return script_; }
  // A script's call names it by its hash in the first, and brings its text in the second.
  absl::string_view bytes() const { return bytes_; }
  std::string BytesWithScript() const;

 private:
  const Script* script_ = nullptr;
  std::string bytes_;
};

struct Response {
  // Whether it is an error reply that starts with this code.
  bool Is(absl::string_view code) const;

  // UNAVAILABLE, with the node and the cause, for an error reply or for none.
  absl::Status status;
  Reply reply{nullptr};  // It lasts only for the callback.
  // It was sent and no reply came, so it may have run, or may yet.
  bool is_in_doubt = false;
};

// It is called once, later, unless the connection is destroyed first.
using OnResponse = std::function<void(const Response&)>;

// What becomes of a command once its node has been silent for the timeout.
enum class OnSilence {
  kFail,  // Until the node speaks again, new ones fail too, without being sent.
  kWait,  // For as long as the connection is believed in.
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_COMMAND_H_
