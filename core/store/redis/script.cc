#include "core/store/redis/script.h"

#include <openssl/sha.h>

#include <initializer_list>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/decision/batch.h"
#include "embedded/kAlgorithmsLua.h"
#include "embedded/kDecideLua.h"
#include "embedded/kSharedLua.h"

namespace sluice::redis {
namespace {

template <typename Value>
std::string Constant(absl::string_view name, Value value) {
  return absl::StrCat("local ", name, " = ", static_cast<int64_t>(value), "\n");
}

// A function that makes a table of the numbers from input[at] on, and returns where the next begin.
std::string Reader(absl::string_view function, std::initializer_list<absl::string_view> fields) {
  std::string lua = absl::StrCat("local function ", function, "(input, at) return {");
  int offset = 0;
  for (const absl::string_view field : fields) {
    absl::StrAppend(&lua, field, " = input[at + ", offset++, "], ");
  }
  return absl::StrCat(lua, "}, at + ", offset, " end\n");
}

// Each field's offset and then their number, for a run that is too common to get a table.
std::string Offsets(absl::string_view prefix, std::initializer_list<absl::string_view> fields) {
  std::string lua;
  int offset = 0;
  for (const absl::string_view field : fields) {
    lua += Constant(absl::StrCat(prefix, "_", absl::AsciiStrToUpper(field)), offset++);
  }
  return lua + Constant(absl::StrCat(prefix, "_SIZE"), offset);
}

std::string Definitions() {
  std::string lua = Constant("CENTURY", kCentury) + Constant("MAX_USAGE", kMaxUsage);
  for (const AlgorithmEntry* algorithm : Algorithms()) {
    lua += Constant(absl::AsciiStrToUpper(algorithm->name), algorithm->kind);
  }
  for (const auto& [name, action] : {std::pair{"DECIDE_PART", StepAction::kDecidePart},
                                     {"LOOK", StepAction::kLook},
                                     {"REFUSE", StepAction::kRefuse},
                                     {"RESET", StepAction::kReset},
                                     {"UNDO", StepAction::kUndo}}) {
    lua += Constant(name, action);
  }
#define SLUICE_NAME(name) #name,
  return lua + Constant("ENFORCED", Role::kEnforced) + Constant("ALTERNATIVE", Role::kAlternative) +
         Reader("read_call", {SLUICE_CALL_FIELDS(SLUICE_NAME)}) +
         Reader("read_terms", {SLUICE_TERMS_FIELDS(SLUICE_NAME)}) +
         Offsets("STEP", {SLUICE_STEP_FIELDS(SLUICE_NAME)});
#undef SLUICE_NAME
}

}  // namespace

const std::string& ScriptText() {
  static const auto* const text = new std::string(absl::StrCat(
      Definitions(), embedded::kSharedLua, embedded::kAlgorithmsLua, embedded::kDecideLua));
  return *text;
}

const std::string& ScriptHash() {
  static const auto* const hash = [] {
    char digest[SHA_DIGEST_LENGTH];
    SHA1(reinterpret_cast<const unsigned char*>(ScriptText().data()), ScriptText().size(),
         reinterpret_cast<unsigned char*>(digest));
    return new std::string(absl::BytesToHexString({digest, sizeof digest}));
  }();
  return *hash;
}

}  // namespace sluice::redis
