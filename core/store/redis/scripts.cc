#include "core/store/redis/scripts.h"

#include <array>
#include <bit>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/base/mutex.h"
#include "core/decision/batch.h"
#include "embedded/kAlgorithmsLua.h"
#include "embedded/kCountersLua.h"
#include "embedded/kDecideLua.h"
#include "embedded/kOldKeysLua.h"
#include "embedded/kRestoreLua.h"
#include "embedded/kSharedLua.h"
#include "embedded/kSlidingLogLua.h"
#include "embedded/kUndoLua.h"

namespace sluice::redis {
namespace {

using FieldNames = std::initializer_list<absl::string_view>;
using Purpose = ScriptNeeds::Purpose;

// What stands for each name in capitals.
class Definitions {
 public:
  explicit Definitions(const ScriptNeeds& needs) {
    Number("CENTURY", kCentury);
    Number("MAX_USAGE", kMaxUsage);
    Number("RECEIPT_MILLIS", kReceiptLife / kMillisecond);
    Number("ENFORCED", Role::kEnforced);
    Number("ALTERNATIVE", Role::kAlternative);
    Number("DECIDE_PART", StepAction::kDecidePart);
    Number("LOOK", StepAction::kLook);
    Number("REFUSE", StepAction::kRefuse);
    Number("RESET", StepAction::kReset);
    Flag("CALLER_CLOCK", needs.caller_clock);
    Flag("HAS_OLD_KEYS", needs.old_keys);
    Flag("HAS_RECEIPT", needs.receipt);
    Flag("READ_ONLY", needs.purpose == Purpose::kRead);
    for (const AlgorithmEntry* algorithm : Algorithms()) {
      const std::string name = absl::AsciiStrToUpper(algorithm->name);
      Number(name, algorithm->kind);
      Flag("USES_" + name, (needs.algorithms >> static_cast<int>(algorithm->kind) & 1) != 0);
    }
#define SLUICE_NAME(name) #name,
    Fields("CALL", {SLUICE_CALL_FIELDS(SLUICE_NAME)});
    Fields("TERMS", {SLUICE_TERMS_FIELDS(SLUICE_NAME)});
    Fields("STEP", {SLUICE_STEP_FIELDS(SLUICE_NAME)});
    Fields("UNDO", {SLUICE_UNDO_FIELDS(SLUICE_NAME)});
#undef SLUICE_NAME
  }

  std::string ApplyTo(absl::string_view lua) const { return absl::StrReplaceAll(lua, values_); }

 private:
  template <typename Value>
  void Number(std::string name, Value value) {
    values_.emplace_back(std::move(name), absl::StrCat(static_cast<int64_t>(value)));
  }
  void Flag(std::string name, bool value) {
    values_.emplace_back(std::move(name), value ? "true" : "false");
  }

  // For a run of numbers: each one's offset, their count, their names, and a table of those from
  // input[at] on.
  void Fields(const std::string& run, FieldNames fields) {
    std::string table;
    int offset = 0;
    for (const absl::string_view field : fields) {
      absl::StrAppend(&table, field, " = input[at + ", offset, "], ");
      Number(absl::StrCat(run, "_", absl::AsciiStrToUpper(field)), offset++);
    }
    Number(run + "_SIZE", offset);
    values_.emplace_back(run + "_NAMES", absl::StrJoin(fields, ", "));
    values_.emplace_back(run + "_TABLE", absl::StrCat("{", table, "}"));
  }

  std::vector<std::pair<std::string, std::string>> values_;
};

std::string TextFor(const ScriptNeeds& needs) {
  const char* ending = needs.purpose == Purpose::kUndo      ? embedded::kUndoLua
                       : needs.purpose == Purpose::kRestore ? embedded::kRestoreLua
                                                            : embedded::kDecideLua;
  return Definitions(needs).ApplyTo(
      absl::StrCat(embedded::kSharedLua, needs.logs ? embedded::kSlidingLogLua : "",
                   needs.old_keys ? embedded::kOldKeysLua : "", embedded::kAlgorithmsLua,
                   embedded::kCountersLua, ending));
}

}  // namespace

const Script& ScriptFor(const ScriptNeeds& needs) {
  using Key = std::array<char, sizeof needs>;
  static Mutex mutex;
  static auto* const scripts = new absl::node_hash_map<Key, Script>;
  const auto key = std::bit_cast<Key>(needs);
  const ScopedLock lock(mutex);
  const auto found = scripts->find(key);
  return (found != scripts->end() ? found : scripts->try_emplace(key, TextFor(needs)).first)
      ->second;
}

}  // namespace sluice::redis
