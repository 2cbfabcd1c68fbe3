#ifndef SLUICE_CLIENT_REPLAY_ENTRY_H_
#define SLUICE_CLIENT_REPLAY_ENTRY_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "core/units.h"

namespace sluice::replay {

// What one line of a log says. `client` lasts until the next line is parsed.
struct Entry {
  Micros time = 0;
  absl::string_view client;
  int64_t cost = 1;
};

// An entry that can be kept: its client is a number from ClientIndex.
struct Visit {
  Micros time;
  int64_t cost;
  uint32_t client;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_ENTRY_H_
