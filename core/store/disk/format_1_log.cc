#include "core/store/disk/format_1_log.h"

#include <xxhash.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/store/disk/bytes.h"
#include "core/store/disk/records.h"
#include "core/store/disk/stored_marks.h"

namespace sluice::format_1 {
namespace {

constexpr uint64_t kSegmentMagic = 0x474c'4543'4955'4c53;  // "SLUICELG"
constexpr uint8_t kDefinitionsPayload = 1;
constexpr uint8_t kChangesPayload = 2;

// A change's head holds these bits, and above them the index of its definition.
constexpr uint64_t kOverflowBit = 1;
constexpr uint64_t kTaggedBit = 2;
constexpr uint64_t kWholeBit = 4;
constexpr uint64_t kAmountsBit = 8;
constexpr uint64_t kCountedBit = 16;
constexpr int kDefinitionShift = 5;

uint64_t CheckedLength(size_t length, absl::string_view checked) {
  return XXH3_64bits(checked.data(), checked.size()) << 32 | length;
}

auto IdentityOf(const Definition& d) {
  return std::tuple(d.policy, d.limit, d.scope, d.rules.contains(kNoTag));
}

std::optional<Definition> GetDefinition(ByteReader& reader) {
  Definition definition = {std::string(reader.GetText()), std::string(reader.GetText()),
                           reader.Get<uint8_t>() == 0 ? Scope::kClient : Scope::kService};
  reader.Get<uint32_t>();  // How many shared counters there were.
  const auto overrides = reader.Get<uint32_t>();
  for (uint32_t i = 0; i < std::max(overrides, 1U); ++i) {
    AlgorithmPtr& rule = definition.rules[overrides == 0 ? kNoTag : reader.Get<uint64_t>()];
    rule = GetAlgorithm(reader);
    if (rule == nullptr || !reader.ok()) return std::nullopt;
  }
  return definition;
}

// A reload converted every counter at once, and dropped those whose override or algorithm went.
void TakeOver(Definition& previous, Micros now, Definition& next) {
  next.counters = std::move(previous.counters);
  next.overflowed = previous.overflowed;
  const auto is_unchanged = [&](const auto& tagged) {
    const auto after = next.rules.find(tagged.first);
    return after != next.rules.end() && after->second->id() == tagged.second->id();
  };
  if (std::all_of(previous.rules.begin(), previous.rules.end(), is_unchanged)) return;
  absl::erase_if(next.counters, [&](auto& entry) {
    Definition::Counter& counter = entry.second;
    const Algorithm& before = *previous.rules.at(counter.tag);
    const auto after = next.rules.find(counter.tag);
    if (after == next.rules.end() || after->second->kind() != before.kind() ||
        before.IsFresh(counter.state, now)) {
      return true;
    }
    after->second->ConvertState(counter.state, before, now);
    return counter.state.empty();
  });
}

class LogReader {
 public:
  LogReader(size_t part, size_t parts) : part_(part), parts_(parts) {}

  // Stops quietly at a torn tail.
  absl::Status ReadSegment(absl::string_view file, uint64_t number) {
    ByteReader reader(file);
    const bool named = reader.Get<uint64_t>() == kSegmentMagic && reader.Get<uint64_t>() == number;
    const auto synced_word = reader.Get<uint64_t>();
    const uint64_t synced = synced_word & UINT32_MAX;
    if (!named || synced_word != CheckedLength(synced, {reinterpret_cast<const char*>(&synced),
                                                        sizeof synced})) {
      return absl::DataLossError("its header is wrong");
    }
    while (true) {
      const size_t start = file.size() - reader.remaining();
      const auto header = reader.Get<uint64_t>();
      const absl::string_view payload = reader.Take(header & UINT32_MAX);
      reader.Take(-payload.size() % 8);
      const bool intact =
          !payload.empty() && (CheckedLength(payload.size(), payload) ^ number << 32) == header;
      if (intact && Apply(ByteReader(payload))) continue;
      if (start >= synced) return absl::OkStatus();
      return absl::DataLossError(
          absl::StrCat("the record at byte ", start, " is wrong or cut off"));
    }
  }

  Contents contents;

 private:
  bool Apply(ByteReader payload) {
    const auto kind = payload.Get<uint8_t>();
    const auto time = payload.Get<Micros>();
    if (!payload.ok() || !IsRecordTime(time)) return false;
    contents.latest = std::max(contents.latest, time);
    if (kind == kDefinitionsPayload) return Redefine(payload);
    Micros last_time = 0;
    while (!payload.at_end()) {
      if (kind != kChangesPayload || !ApplyChange(payload, last_time)) return false;
    }
    return true;
  }

  bool Redefine(ByteReader& payload) {
    std::vector<Definition> next;
    while (!payload.at_end()) {
      std::optional<Definition> definition = GetDefinition(payload);
      if (!definition) return false;
      next.push_back(*std::move(definition));
    }
    absl::flat_hash_map<decltype(IdentityOf({})), Definition*> previous;
    for (Definition& definition : contents.definitions)
      previous[IdentityOf(definition)] = &definition;
    for (Definition& definition : next) {
      if (const auto found = previous.extract(IdentityOf(definition))) {
        TakeOver(*found.mapped(), contents.latest, definition);
      }
    }
    contents.definitions = std::move(next);
    return true;
  }

  bool ApplyChange(ByteReader& payload, Micros& last_time) {
    const uint64_t head = payload.GetVarint();
    const auto key = payload.Get<uint64_t>();
    const uint64_t tag = (head & kTaggedBit) != 0 ? payload.Get<uint64_t>() : kNoTag;
    const uint32_t count = (head & kCountedBit) != 0 ? payload.Get<uint32_t>() : 1;
    marks_.Clear();
    for (uint32_t i = 0; i < count && payload.ok(); ++i) {
      marks_.Append({GetMarkTime(payload, last_time),
                     (head & kAmountsBit) != 0 ? payload.Get<int64_t>() : 0});
    }
    if (!payload.ok() || head >> kDefinitionShift >= contents.definitions.size()) return false;
    Definition& definition = contents.definitions[head >> kDefinitionShift];
    definition.overflowed |= (head & kOverflowBit) != 0;
    if ((head & kOverflowBit) != 0 || (key >> kShardShift) % parts_ != part_) return true;

    const auto rule = definition.rules.find(tag);
    if (rule == definition.rules.end()) return false;
    Definition::Counter& counter = definition.counters[key];
    if (counter.tag != tag) counter = {.tag = tag};
    const bool valid =
        ApplyMarks(marks_, (head & kWholeBit) != 0, *rule->second, contents.latest, counter.state);
    if (counter.state.empty()) definition.counters.erase(key);
    return valid;
  }

  const size_t part_;
  const size_t parts_;
  State marks_;
};

}  // namespace

absl::StatusOr<Contents> ReadLog(ReadableDirectory& directory, const Manifest& manifest,
                                 size_t part, size_t parts) {
  LogReader reader(part, parts);
  for (uint64_t number = manifest.first_log; number < manifest.end_log; ++number) {
    const std::string name = LogName(number);
    const auto file = directory.Read(name, 0, std::numeric_limits<size_t>::max());
    if (absl::IsNotFound(file.status())) return DamageIn(directory, name, "it is missing");
    SLUICE_RETURN_IF_ERROR(file.status());
    const absl::Status read = reader.ReadSegment(*file, number);
    if (!read.ok()) return DamageIn(directory, name, read.message());
  }
  return std::move(reader.contents);
}

}  // namespace sluice::format_1
