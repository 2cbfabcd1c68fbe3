#include "core/store/disk/records.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

namespace sluice {
namespace {

enum PayloadKind : uint8_t { kDefinitionsPayload = 1, kChangesPayload = 2 };
constexpr size_t kPayloadTimeOffset = 1;

// A change's head holds these bits, and above them the index of its definition.
constexpr uint32_t kOverflowBit = 1;
constexpr uint32_t kTaggedBit = 2;
constexpr uint32_t kWholeBit = 4;
constexpr uint32_t kAmountsBit = 8;
constexpr uint32_t kCountedBit = 16;  // Without it there is one mark.
constexpr int kDefinitionShift = 5;

// Changes that are read, and their counters prefetched, before any is applied.
constexpr size_t kReadAhead = 32;

// A mark's time is written as its distance from the one before, with the sign in the lowest bit.
void PutTime(Micros time, Micros& last_time, ByteWriter& writer) {
  const int64_t step = time - std::exchange(last_time, time);
  writer.PutVarint(static_cast<uint64_t>(step << 1 ^ step >> 63));
}

Micros GetTime(ByteReader& reader, Micros& last_time) {
  const uint64_t step = reader.GetVarint();
  return last_time =
             static_cast<Micros>(static_cast<uint64_t>(last_time) + (step >> 1 ^ -(step & 1)));
}

void PutSettings(const Settings& settings, ByteWriter& writer) {
  writer.Put(settings.algorithm);
  writer.Put(static_cast<uint8_t>(int{settings.aligned} | int{settings.count_refused} << 1));
  writer.Put(settings.limit);
  writer.Put(settings.window);
  writer.Put(settings.burst);
}

// Null if the settings are not valid.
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

std::optional<Definition> GetDefinition(ByteReader& reader) {
  Definition definition;
  definition.policy = std::string(reader.GetText());
  definition.limit = std::string(reader.GetText());
  definition.scope = reader.Get<uint8_t>() == 0 ? Scope::kClient : Scope::kService;
  definition.overflow_slots = reader.Get<uint32_t>();
  const auto overrides = reader.Get<uint32_t>();
  for (uint32_t i = 0; i < std::max(overrides, 1U); ++i) {
    AlgorithmPtr& rule =
        overrides == 0 ? definition.algorithm : definition.overridden[reader.Get<OverrideTag>()];
    rule = GetAlgorithm(reader);
    if (rule == nullptr) return std::nullopt;
  }
  if (definition.overflow_slots == 0 || definition.overridden.contains(kNoOverride)) {
    return std::nullopt;
  }
  return definition;
}

// `state` holds the marks that the change points at.
Change GetChange(ByteReader& reader, Micros& last_time, State& state) {
  const auto head = static_cast<uint32_t>(reader.GetVarint());
  const Change change = {.definition = head >> kDefinitionShift,
                         .part = (head & kOverflowBit) != 0 ? Part::kOverflow : Part::kOwn,
                         .key = reader.Get<CounterKey>(),
                         .tag = (head & kTaggedBit) != 0 ? reader.Get<OverrideTag>() : kNoOverride,
                         .whole = (head & kWholeBit) != 0,
                         .state = &state};
  state.Clear();
  const uint32_t marks = (head & kCountedBit) != 0 ? reader.Get<uint32_t>() : 1;
  for (uint32_t i = 0; i < marks && reader.ok(); ++i) {
    state.Append(
        {GetTime(reader, last_time), (head & kAmountsBit) != 0 ? reader.Get<int64_t>() : 0});
  }
  return change;
}

}  // namespace

std::string EncodeDefinitions(absl::Span<const Definition* const> definitions, Micros now) {
  ByteWriter writer;
  writer.Put(kDefinitionsPayload);
  writer.Put(now);
  for (const Definition* definition : definitions) {
    writer.PutText(definition->policy);
    writer.PutText(definition->limit);
    writer.Put(definition->scope);
    writer.Put(definition->overflow_slots);
    writer.Put(static_cast<uint32_t>(definition->overridden.size()));
    if (definition->algorithm != nullptr) PutSettings(definition->algorithm->settings(), writer);
    for (const auto& [tag, rule] : definition->overridden) {
      writer.Put(tag);
      PutSettings(rule->settings(), writer);
    }
  }
  return std::string(writer.bytes());
}

void ChangeEncoder::Add(const Change& change) {
  if (empty()) {
    writer_.Put(kChangesPayload);
    writer_.Put(Micros{0});
  }
  const State& state = *change.state;
  const size_t marks = change.whole ? state.size() : std::min<size_t>(state.size(), 1);
  const Mark newest = marks > 0 ? state.newest() : Mark{};
  const uint32_t head =
      change.definition << kDefinitionShift | (change.part == Part::kOverflow ? kOverflowBit : 0) |
      (change.tag != kNoOverride ? kTaggedBit : 0) | (change.whole ? kWholeBit : 0) |
      (newest.amount != 0 ? kAmountsBit : 0) | (marks != 1 ? kCountedBit : 0);

  const bool service_wide = ShardOf(change.key) >= kClientShards;
  if (service_wide && repeatable_.amount_offset != 0 && repeatable_.head == head &&
      repeatable_.time == newest.time) {
    return writer_.Overwrite(repeatable_.amount_offset, newest.amount);
  }
  writer_.PutVarint(head);
  writer_.Put(change.key);
  if (change.tag != kNoOverride) writer_.Put(change.tag);
  if (marks != 1) writer_.Put(static_cast<uint32_t>(marks));
  for (size_t i = state.size() - marks; i < state.size(); ++i) {
    PutTime(state.time(i), last_time_, writer_);
    if (newest.amount != 0) writer_.Put(state[i].amount);
  }
  if (!service_wide) return;
  const bool repeatable = !change.whole && newest.amount != 0;
  repeatable_ = {head, newest.time, repeatable ? writer_.size() - sizeof newest.amount : 0};
}

absl::string_view ChangeEncoder::Finish(Micros now) {
  writer_.Overwrite(kPayloadTimeOffset, now);
  const absl::string_view payload = writer_.bytes();
  writer_.Clear();
  last_time_ = 0;
  repeatable_ = {};
  return payload;
}

bool Replayer::Apply(absl::string_view payload) {
  ByteReader reader(payload);
  const auto kind = reader.Get<uint8_t>();
  const auto time = reader.Get<Micros>();
  if (!reader.ok() || time < 0 || time > kLatestTime + kCentury) return false;
  ledger_.Advance(time);
  const Budget& budget = ledger_.budget();
  if (budget.used_bytes() > budget.max_bytes() &&
      budget.used_bytes() - bytes_after_sweep_ > budget.used_bytes() / 8) {
    Sweep();
  }
  if (kind == kDefinitionsPayload) return ApplyDefinitions(reader);
  return kind == kChangesPayload && ApplyChanges(reader);
}

void Replayer::Sweep() {
  for (size_t shard = 0; shard < kShards; ++shard) ledger_.Sweep(shard);
  bytes_after_sweep_ = ledger_.budget().used_bytes();
}

bool Replayer::ApplyDefinitions(ByteReader& reader) {
  std::vector<Definition> definitions;
  while (!reader.at_end()) {
    std::optional<Definition> definition = GetDefinition(reader);
    if (!definition || !reader.ok()) return false;
    definitions.push_back(*std::move(definition));
  }
  // The number of overflow slots changes only once they are all forgotten, here as it did then.
  for (size_t i = 0; i < ledger_.size(); ++i) {
    if (ledger_[i].size(Part::kOverflow) == 0) continue;
    Sweep();
    break;
  }
  ledger_.Redefine(std::move(definitions), [](absl::FunctionRef<void()> redefine) { redefine(); });
  return true;
}

bool Replayer::ApplyChanges(ByteReader& reader) {
  std::array<State, kReadAhead> states;
  std::array<Change, kReadAhead> changes;
  Micros last_time = 0;
  while (!reader.at_end()) {
    size_t count = 0;
    for (; count < kReadAhead && !reader.at_end(); ++count) {
      const Change& change = changes[count] = GetChange(reader, last_time, states[count]);
      if (!reader.ok() || change.definition >= ledger_.size()) return false;
      ledger_[change.definition].Prefetch(change.key);
    }
    for (size_t i = 0; i < count; ++i) {
      ledger_[changes[i].definition].PrefetchFurther(changes[i].key);
    }
    for (size_t i = 0; i < count; ++i) {
      if (!ledger_[changes[i].definition].Restore(changes[i], ledger_.latest())) return false;
    }
  }
  return true;
}

}  // namespace sluice
