#ifndef SLUICE_CLIENT_REPLAY_CLIENT_INDEX_H_
#define SLUICE_CLIENT_REPLAY_CLIENT_INDEX_H_

#include <cstdint>
#include <deque>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace sluice::replay {

// Numbers clients from 0 in the order that they appear, and keeps each name once.
class ClientIndex {
 public:
  uint32_t NumberOf(absl::string_view name) {
    return numbers_
        .lazy_emplace(name,
                      [&](const auto& construct) {
                        const uint32_t number = size();
                        construct(names_.emplace_back(name), number);
                      })
        ->second;
  }

  const std::string& name(uint32_t number) const { return names_[number]; }
  uint32_t size() const { return static_cast<uint32_t>(names_.size()); }

 private:
  std::deque<std::string> names_;
  absl::flat_hash_map<absl::string_view, uint32_t> numbers_;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_CLIENT_INDEX_H_
