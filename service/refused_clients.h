#ifndef SLUICE_SERVICE_REFUSED_CLIENTS_H_
#define SLUICE_SERVICE_REFUSED_CLIENTS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/base/mutex.h"

namespace sluice {

// The most refused clients, in a fixed amount of memory. Clients hash to slots, and each slot
// holds a majority vote: a client keeps its slot while it is refused more than all the others there
// together. Thread-safe.
class RefusedClients {
 public:
  struct Entry {
    std::string policy;
    std::string client;
    int64_t refusals = 0;  // Since it took its slot, and so never too many.
  };

  static constexpr size_t kMaxNameBytes = 256;

  void Add(absl::string_view policy, absl::string_view client);
  // Most refused first.
  std::vector<Entry> Top(size_t count) const;

 private:
  struct Slot {
    mutable BriefLock lock;
    uint64_t hash = 0;
    int64_t votes = 0;
    Entry entry;
  };

  std::array<Slot, 1024> slots_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_REFUSED_CLIENTS_H_
