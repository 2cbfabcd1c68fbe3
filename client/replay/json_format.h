#ifndef SLUICE_CLIENT_REPLAY_JSON_FORMAT_H_
#define SLUICE_CLIENT_REPLAY_JSON_FORMAT_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/replay/entry.h"
#include "client/replay/log_time.h"

namespace sluice::replay {

// Where a JSON line keeps each fact: a key, or keys joined by dots. An empty one means where Caddy
// keeps it, and for the cost that every request costs 1.
struct JsonFields {
  std::string time;
  std::string client;
  std::string cost;

  bool any() const { return !time.empty() || !client.empty() || !cost.empty(); }
};

// Reads JSON Lines. Not thread-safe.
class JsonFormat {
 public:
  explicit JsonFormat(const JsonFields& fields);
  ~JsonFormat();

  absl::StatusOr<Entry> Parse(absl::string_view line, TimeParser& times);

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_JSON_FORMAT_H_
