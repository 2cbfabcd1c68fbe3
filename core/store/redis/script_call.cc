#include "core/store/redis/script_call.h"

#include <openssl/sha.h>

#include <bit>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/decision/decide.h"
#include "core/store/redis/reply.h"
#include "embedded/kDecideLua.h"
#include "embedded/kRulesLua.h"
#include "embedded/kSlidingLogLua.h"

namespace sluice::redis {
namespace {

static_assert(std::endian::native == std::endian::little);

const std::string& ScriptHash() {
  static const auto* const hash = [] {
    char digest[SHA_DIGEST_LENGTH];
    SHA1(reinterpret_cast<const unsigned char*>(ScriptText().data()), ScriptText().size(),
         reinterpret_cast<unsigned char*>(digest));
    return new std::string(absl::BytesToHexString({digest, sizeof digest}));
  }();
  return *hash;
}

template <typename... Values>
std::array<double, sizeof...(Values)> Doubles(Values... values) {
  return {static_cast<double>(values)...};
}

absl::string_view BytesOf(absl::Span<const double> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)};
}

void Extend(std::vector<double>& numbers, absl::Span<const double> more) {
  numbers.insert(numbers.end(), more.begin(), more.end());
}

}  // namespace

const std::string& ScriptText() {
  static const auto* const text = new std::string(
      absl::StrCat(embedded::kRulesLua, embedded::kSlidingLogLua, embedded::kDecideLua));
  return *text;
}

void ScriptCall::Clear() {
  counter_numbers_.clear();
  plain_counters_.clear();
  logs_.clear();
  terms_numbers_.clear();
  terms_.clear();
  steps_.clear();
  check_count_ = 0;
}

void ScriptCall::AddStep(StepAction action, bool detail, Micros time) {
  Extend(steps_, Doubles(action, detail, time, 0));
  newest_count_at_ = steps_.size() - 1;
}

void ScriptCall::AddCheck(const Check& check, const Place& place, double refund) {
  const Algorithm& algorithm = *check.algorithm;
  int& counter = counter_numbers_[place.id];
  if (counter == 0) {
    const bool is_log = algorithm.shape() == StateShape::kLog;
    std::vector<CounterId>& kind = is_log ? logs_ : plain_counters_;
    kind.push_back(place.id);
    counter = static_cast<int>(kind.size()) * (is_log ? -1 : 1);
  }

  const StoredSettings numbers = StoredSettings::Of(algorithm.settings());
  const Terms terms =
      Doubles(place.id.algorithm, algorithm.capacity(), numbers.scale, numbers.window, place.since,
              check.role, CountsRefusal(check), check.cost, check.incurred, refund);
  int& terms_number = terms_numbers_[terms];
  if (terms_number == 0) {
    Extend(terms_, terms);
    terms_number = static_cast<int>(terms_numbers_.size());
  }

  Extend(steps_, Doubles(counter, terms_number));
  ++steps_[newest_count_at_];
  ++check_count_;
}

std::string ScriptCall::ToCommand(const KeyLayout& layout, size_t group,
                                  std::optional<Micros> earliest, bool with_script) const {
  std::vector<std::string> keys;
  keys.reserve(counter_numbers_.size() + 2);
  for (const CounterId& id : plain_counters_) keys.push_back(layout.CounterKey(group, id));
  for (const CounterId& id : logs_) keys.push_back(layout.CounterKey(group, id));
  if (earliest) keys.insert(keys.end(), {layout.ClockKey(group), layout.DueKey(group)});

  const std::string key_count = absl::StrCat(keys.size());
  const std::string argument =
      absl::StrCat(BytesOf(Doubles(earliest.has_value(), earliest.value_or(0),
                                   plain_counters_.size(), logs_.size(), terms_numbers_.size())),
                   BytesOf(terms_), BytesOf(steps_));
  std::vector<absl::string_view> words = {with_script ? "EVAL" : "EVALSHA",
                                          with_script ? ScriptText() : ScriptHash(), key_count};
  words.insert(words.end(), keys.begin(), keys.end());
  words.emplace_back(argument);
  return Command(words);
}

void ScriptResult::NextStep() { time_ = static_cast<Micros>(Next()); }

Reading ScriptResult::NextCheck(AlgorithmKind algorithm) {
  Reading reading{time_, static_cast<int64_t>(Next())};
  for (auto marks = static_cast<int>(Next()); marks > 0 && ok_; --marks) {
    const auto time = static_cast<Micros>(Next());
    const double amount = Next();
    reading.marks.push_back({time, algorithm == AlgorithmKind::kExponential
                                       ? std::bit_cast<int64_t>(amount)
                                       : static_cast<int64_t>(amount)});
  }
  return reading;
}

double ScriptResult::Next() {
  double number = 0;
  ok_ = ok_ && bytes_.size() >= sizeof number;
  if (!ok_) return 0;
  std::memcpy(&number, bytes_.data(), sizeof number);
  bytes_.remove_prefix(sizeof number);
  return number;
}

}  // namespace sluice::redis
