#ifndef SLUICE_CORE_POLICY_SETTINGS_HISTORY_H_
#define SLUICE_CORE_POLICY_SETTINGS_HISTORY_H_

#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "core/policy/address.h"
#include "core/policy/policy.h"
#include "core/units.h"

namespace sluice {

// The stored settings that apply to some clients, and since when they have.
struct SettingsEpoch {
  // The `since` of settings that come into force with the history that holds them.
  static constexpr Micros kPending = -1;

  uint64_t stored_id = 0;  // As in Algorithm, or 0 for `unlimited`.
  Micros since = kPending;

  bool operator==(const SettingsEpoch&) const = default;
};

// When each client's stored settings last changed, for each limit of one PolicySet. A counter that
// was written under other settings is converted as of that moment.
//
// A limit has one epoch for all its clients, and more for the names and ranges that differ: those
// that an override lists, or once did. Thread-safe once it is built.
class SettingsHistory {
 public:
  // Whom an epoch is for: a Network's bytes, a name's hash, or all clients. The last byte tells.
  using Subject = std::array<char, Network::kBytes>;
  // An epoch, or its removal. Removing that of all clients removes the limit.
  struct Entry {
    uint64_t limit_id;
    Subject subject;
    std::optional<SettingsEpoch> epoch;
  };

  SettingsHistory() = default;
  SettingsHistory(const PolicySet& policies, const SettingsHistory& previous);

  // Sets the moment at which the pending epochs begin.
  void Begin(Micros now) { began_ = now; }
  Micros began() const { return began_; }

  // How many epochs it was built with.
  size_t size() const { return size_; }

  // For a limit of its PolicySet, and a client as a Check names it.
  Micros ChangedAt(const Limit& limit, absl::string_view client) const;

  // Visits the entries that turn `previous` into this.
  void ForEachChange(const SettingsHistory& previous,
                     absl::FunctionRef<void(const Entry&)> visit) const;

  // These rebuild a stored history. Apply returns false for an entry that cannot have been written.
  bool Apply(const Entry& entry);
  void Rewind(Micros by);

 private:
  struct LimitHistory {
    SettingsEpoch for_all;
    absl::flat_hash_map<Subject, SettingsEpoch> exceptions;
  };

  void AddLimit(const Limit& limit, const SettingsHistory& previous);
  // The epoch of the narrowest subject that holds this one.
  SettingsEpoch Find(const LimitHistory& history, const Subject& subject) const;
  SettingsEpoch Dated(SettingsEpoch epoch) const;

  absl::flat_hash_map<uint64_t, LimitHistory> limits_;
  size_t size_ = 0;
  std::bitset<Network::kAddressBits + 1> range_lengths_;
  std::atomic<Micros> began_ = SettingsEpoch::kPending;
};

}  // namespace sluice

#endif  // SLUICE_CORE_POLICY_SETTINGS_HISTORY_H_
