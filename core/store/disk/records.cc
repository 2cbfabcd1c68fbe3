#include "core/store/disk/records.h"

#include <utility>

namespace sluice {
namespace {

void PutSettings(const Settings& settings, ByteWriter& writer) {
  writer.Put(settings.algorithm);
  writer.Put(static_cast<uint8_t>(int{settings.aligned} | int{settings.count_refused} << 1));
  writer.Put(settings.limit);
  writer.Put(settings.window);
  writer.Put(settings.burst);
}

uint8_t FlagsOf(bool whole, bool has_amounts) {
  return (whole ? ChangeHead::kWhole : 0) | (has_amounts ? ChangeHead::kHasAmounts : 0);
}

}  // namespace

AlgorithmPtr GetAlgorithm(ByteReader& reader) {
  Settings settings;
  settings.algorithm = reader.Get<AlgorithmKind>();
  const auto options = reader.Get<uint8_t>();
  settings.aligned = (options & 1) != 0;
  settings.count_refused = (options & 2) != 0;
  settings.limit = reader.Get<int64_t>();
  settings.window = reader.Get<Micros>();
  settings.burst = reader.Get<int64_t>();
  return MakeAlgorithm(settings).value_or(nullptr);
}

inline void ChangeEncoder::PutHead(const LimitName& limit, const Algorithm& rule, CounterKey key,
                                   uint8_t flags) {
  const auto number = static_cast<uint8_t>((limit.id ^ rule.id()) % ChangeHead::kRegisters);
  Register& names = registers_[number];
  const bool is_set = names.rule == &rule && names.limit.id == limit.id;
  ++count_;
  bytes_.Put(static_cast<uint8_t>(number | flags | (is_set ? 0 : ChangeHead::kSetsRegister) |
                                  (key.uncertain ? ChangeHead::kUncertain : 0)));
  if (!is_set) {
    names = named_.emplace_back(Register{limit, &rule});
    bytes_.Put(limit.id);
    bytes_.Put(rule.id());
  }
  if (limit.scope == Scope::kClient) bytes_.Put(key.fingerprint);
}

inline void ChangeEncoder::PutMark(const Mark& mark, bool with_amount) {
  bytes_.PutSigned(mark.time - std::exchange(last_time_, mark.time));
  if (with_amount) bytes_.PutVarint(static_cast<uint64_t>(mark.amount));
}

void ChangeEncoder::Add(const CounterChange& change) {
  const State& state = change.state;
  const bool whole = change.marks == state.size();
  const Mark newest = change.marks > 0 ? state.newest() : Mark{};
  if (change.limit.scope == Scope::kService) {
    if (change.marks == 1 && held_ && held_->names.limit.id == change.limit.id &&
        held_->names.rule == &change.rule && (whole || held_->mark.time == newest.time)) {
      held_->mark = newest;
      held_->whole |= whole;
      return;
    }
    PutHeld();
    if (change.marks == 1) {
      held_ = {{change.limit, &change.rule}, newest, whole};
      return;
    }
  }
  const bool has_amounts = newest.amount != 0;
  PutHead(change.limit, change.rule, change.key,
          FlagsOf(whole, has_amounts) | (change.marks != 1 ? ChangeHead::kCounted : 0));
  if (change.marks == 1) return PutMark(newest, has_amounts);
  bytes_.PutVarint(change.marks);
  for (size_t i = state.size() - change.marks; i < state.size(); ++i)
    PutMark(state[i], has_amounts);
}

void ChangeEncoder::PutHeld() {
  if (!held_) return;
  const Held held = *held_;
  held_.reset();
  PutHead(held.names.limit, *held.names.rule, {}, FlagsOf(held.whole, held.mark.amount != 0));
  PutMark(held.mark, held.mark.amount != 0);
}

void ChangeEncoder::Clear() {
  bytes_.Clear();
  count_ = 0;
  last_time_ = 0;
  for (Register& names : registers_) names.rule = nullptr;
  named_.clear();
}

template <typename PutBody>
void RecordWriter::AddRecord(RecordKind kind, PutBody put_body) {
  frame_.Put(kind);
  frame_.Put(uint32_t{0});
  const size_t start = frame_.size();
  put_body();
  frame_.Overwrite(start - sizeof(uint32_t), static_cast<uint32_t>(frame_.size() - start));
}

void RecordWriter::Add(RecordKind kind, ChangeEncoder& changes, Micros now) {
  changes.PutHeld();
  for (const ChangeEncoder::Register& names : changes.named_) {
    if (declared_.insert(names.limit.id).second) {
      AddRecord(RecordKind::kLimit, [&] {
        frame_.Put(names.limit.id);
        frame_.Put(names.limit.scope);
        frame_.PutText(names.limit.policy);
        frame_.PutText(names.limit.limit);
      });
    }
    if (declared_.insert(names.rule->id()).second) {
      AddRecord(RecordKind::kSettings, [&] {
        frame_.Put(names.rule->id());
        PutSettings(names.rule->settings(), frame_);
      });
    }
  }
  AddRecord(kind, [&] {
    frame_.Put(now);
    frame_.PutVarint(changes.count_);
    frame_.PutBytes(changes.bytes_.bytes());
  });
  changes.Clear();
}

void RecordWriter::AddEpoch(const SettingsHistory::Entry& entry) {
  AddRecord(RecordKind::kEpoch, [&] {
    frame_.Put(entry.limit_id);
    frame_.Put(entry.subject);
    if (!entry.epoch) return;
    frame_.Put(entry.epoch->stored_id);
    frame_.Put(entry.epoch->since);
  });
}

void RecordWriter::AddReload(Micros now) {
  AddRecord(RecordKind::kReload, [&] { frame_.Put(now); });
}

void RecordWriter::AddEndOfLog() {
  AddRecord(RecordKind::kEndOfLog, [] {});
}

}  // namespace sluice
