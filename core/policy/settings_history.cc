#include "core/policy/settings_history.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/base/fingerprint.h"

namespace sluice {
namespace {

using Subject = SettingsHistory::Subject;

// The last bytes of the subjects that are not ranges.
constexpr uint8_t kNameMark = 254;
constexpr uint8_t kAllClientsMark = 255;

// A limit with this many more exceptions than overrides starts its history again, as if every
// client's settings had changed. That bounds what removed overrides leave behind.
constexpr size_t kMaxFormerOverrides = 1'000'000;

uint8_t MarkOf(const Subject& subject) { return static_cast<uint8_t>(subject.back()); }
bool IsRange(const Subject& subject) { return MarkOf(subject) <= Network::kAddressBits; }

Network RangeOf(const Subject& subject) {
  return Network::FromBytes({subject.data(), subject.size()});
}

Subject MarkedSubject(uint8_t mark, uint64_t hash = 0) {
  Subject subject{};
  std::memcpy(subject.data(), &hash, sizeof hash);
  subject.back() = static_cast<char>(mark);
  return subject;
}

Subject RangeSubject(absl::string_view network_bytes) {
  Subject subject{};
  network_bytes.copy(subject.data(), subject.size());
  return subject;
}

Subject SubjectOf(const Limit& limit, absl::string_view client) {
  if (limit.scope == Scope::kService) return MarkedSubject(kAllClientsMark);
  if (limit.policy->ip_prefix()) return RangeSubject(client);
  return MarkedSubject(kNameMark, StableId(client));
}

}  // namespace

SettingsHistory::SettingsHistory(const PolicySet& policies, const SettingsHistory& previous) {
  limits_.reserve(policies.policies().size());
  for (const auto& policy : policies.policies()) {
    for (const Limit& limit : policy->limits()) AddLimit(limit, previous);
  }
  for (const auto& [id, history] : limits_) size_ += 1 + history.exceptions.size();
}

void SettingsHistory::AddLimit(const Limit& limit, const SettingsHistory& previous) {
  static const auto* const kNoHistory = new LimitHistory;
  const Policy& policy = *limit.policy;
  const auto found = previous.limits_.find(limit.id);
  const bool continues =
      found != previous.limits_.end() &&
      found->second.exceptions.size() <= policy.overrides().size() + kMaxFormerOverrides;
  const LimitHistory& before = continues ? found->second : *kNoHistory;
  LimitHistory& history = limits_[limit.id];

  const auto epoch_of = [&](const Subject& subject, const Policy::Override* its_override) {
    const Algorithm* rule =
        its_override != nullptr ? its_override->algorithms[limit.index] : limit.algorithm.get();
    const SettingsEpoch next = {.stored_id = rule != nullptr ? rule->stored_id() : 0};
    const SettingsEpoch last = previous.Find(before, subject);
    return last.stored_id == next.stored_id ? last : next;
  };
  const auto add = [&](const Subject& subject, const Policy::Override* its_override) {
    const SettingsEpoch epoch = epoch_of(subject, its_override);
    if (epoch == Find(history, subject)) return;
    history.exceptions.emplace(subject, epoch);
    if (IsRange(subject)) range_lengths_.set(MarkOf(subject));
  };

  history.for_all = epoch_of(MarkedSubject(kAllClientsMark), nullptr);
  if (limit.scope == Scope::kService) return;
  std::vector<Subject> ranges;
  for (const auto& [client, entry] : policy.overrides()) {
    if (policy.ip_prefix()) {
      ranges.push_back(RangeSubject(client));
    } else if (entry.algorithms[limit.index] != limit.algorithm.get()) {
      add(SubjectOf(limit, client), &entry);
    }
  }
  for (const auto& [subject, epoch] : before.exceptions) {
    if (IsRange(subject)) {
      ranges.push_back(subject);
    } else if (!history.exceptions.contains(subject)) {
      add(subject, nullptr);
    }
  }
  // Wider ranges go first, since a narrower one is an exception to them.
  std::sort(ranges.begin(), ranges.end(),
            [](const Subject& a, const Subject& b) { return MarkOf(a) < MarkOf(b); });
  for (const Subject& range : ranges) add(range, policy.FindOverride(RangeOf(range)));
}

Micros SettingsHistory::ChangedAt(const Limit& limit, absl::string_view client) const {
  const LimitHistory& history = limits_.at(limit.id);
  if (history.exceptions.empty()) return Dated(history.for_all).since;
  return Find(history, SubjectOf(limit, client)).since;
}

SettingsEpoch SettingsHistory::Find(const LimitHistory& history, const Subject& subject) const {
  auto found = history.exceptions.find(subject);
  if (IsRange(subject)) {
    const Network range = RangeOf(subject);
    for (int bits = range.bits() - 1; bits >= 0 && found == history.exceptions.end(); --bits) {
      if (!range_lengths_[bits] || !range.HasPrefix(bits)) continue;
      found = history.exceptions.find(RangeSubject(range.Prefix(bits).bytes()));
    }
  }
  return Dated(found != history.exceptions.end() ? found->second : history.for_all);
}

SettingsEpoch SettingsHistory::Dated(SettingsEpoch epoch) const {
  if (epoch.since == SettingsEpoch::kPending) epoch.since = began_;
  return epoch;
}

void SettingsHistory::ForEachChange(const SettingsHistory& previous,
                                    absl::FunctionRef<void(const Entry&)> visit) const {
  const Subject all_clients = MarkedSubject(kAllClientsMark);
  for (const auto& [id, before] : previous.limits_) {
    const auto after = limits_.find(id);
    if (after == limits_.end()) {
      visit({id, all_clients, std::nullopt});
      continue;
    }
    for (const auto& [subject, epoch] : before.exceptions) {
      if (!after->second.exceptions.contains(subject)) visit({id, subject, std::nullopt});
    }
  }
  for (const auto& [id, after] : limits_) {
    const auto before = previous.limits_.find(id);
    const bool is_new = before == previous.limits_.end();
    if (is_new || previous.Dated(before->second.for_all) != Dated(after.for_all)) {
      visit({id, all_clients, Dated(after.for_all)});
    }
    for (const auto& [subject, epoch] : after.exceptions) {
      const bool is_kept = !is_new && before->second.exceptions.contains(subject) &&
                           previous.Find(before->second, subject) == Dated(epoch);
      if (!is_kept) visit({id, subject, Dated(epoch)});
    }
  }
}

bool SettingsHistory::Apply(const Entry& entry) {
  const uint8_t mark = MarkOf(entry.subject);
  if (!IsRange(entry.subject) && mark != kNameMark && mark != kAllClientsMark) return false;
  if (!entry.epoch && mark == kAllClientsMark) {
    limits_.erase(entry.limit_id);
  } else if (!entry.epoch) {
    limits_[entry.limit_id].exceptions.erase(entry.subject);
  } else if (mark == kAllClientsMark) {
    limits_[entry.limit_id].for_all = *entry.epoch;
  } else {
    limits_[entry.limit_id].exceptions[entry.subject] = *entry.epoch;
    if (IsRange(entry.subject)) range_lengths_.set(mark);
  }
  return true;
}

void SettingsHistory::Rewind(Micros by) {
  const auto rewind = [by](SettingsEpoch& epoch) {
    epoch.since = std::max<Micros>(0, epoch.since - by);
  };
  for (auto& [id, history] : limits_) {
    rewind(history.for_all);
    for (auto& [subject, epoch] : history.exceptions) rewind(epoch);
  }
}

}  // namespace sluice
