#include "core/store/redis/script_call.h"

#include <bit>
#include <cstddef>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "core/decision/decide.h"
#include "core/store/redis/reply.h"

namespace sluice::redis {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename Value>
double Number(Value value) {
  return static_cast<double>(value);
}

template <typename Fields>
auto Doubles(const Fields& fields) {
  return std::bit_cast<std::array<double, sizeof(Fields) / sizeof(double)>>(fields);
}

absl::string_view BytesOf(absl::Span<const double> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)};
}

void Extend(std::vector<double>& numbers, absl::Span<const double> more) {
  numbers.insert(numbers.end(), more.begin(), more.end());
}

}  // namespace

void ScriptCall::Clear() {
  counter_numbers_.clear();
  plain_counters_.clear();
  logs_.clear();
  old_keys_.clear();
  terms_numbers_.clear();
  terms_.clear();
  steps_.clear();
  check_count_ = 0;
}

void ScriptCall::AddStep(StepAction action, bool detail, Micros time) {
  newest_step_at_ = steps_.size();
  Extend(steps_, Doubles(StepFields{Number(action), Number(detail), Number(time)}));
}

void ScriptCall::AddCheck(const Request& request, const Check& check, const Place& place,
                          double refund) {
  const Algorithm& algorithm = *check.algorithm;
  int& counter = counter_numbers_[place.id];
  if (counter == 0) {
    const bool is_log = algorithm.keeps_log();
    std::vector<CounterId>& kind = is_log ? logs_ : plain_counters_;
    kind.push_back(place.id);
    counter = static_cast<int>(kind.size()) * (is_log ? -1 : 1);
  }

  if (place.old_id) old_keys_.try_emplace(*place.old_id, counter);

  const Terms terms = Doubles(TermsFields{.kind = Number(algorithm.kind()),
                                          .capacity = Number(algorithm.capacity()),
                                          .ceiling = Number(CeilingOf(request, check)),
                                          .scale = Number(algorithm.stored_settings().scale),
                                          .window = Number(algorithm.stored_settings().window),
                                          .since = Number(place.since),
                                          .role = Number(check.role),
                                          .counts_refusal = Number(CountsRefusal(request, check)),
                                          .cost = Number(check.cost),
                                          .incurred = Number(check.incurred),
                                          .refund = refund});
  int& terms_number = terms_numbers_[terms];
  if (terms_number == 0) {
    Extend(terms_, terms);
    terms_number = static_cast<int>(terms_numbers_.size());
  }

  Extend(steps_, {Number(counter), Number(terms_number)});
  ++steps_[newest_step_at_ + offsetof(StepFields, check_count) / sizeof(double)];
  ++check_count_;
}

std::string ScriptCall::ToCommand(const KeyLayout& layout, size_t group,
                                  std::optional<Micros> earliest, bool with_script) const {
  std::vector<std::string> keys;
  keys.reserve(counter_numbers_.size() + 2);
  for (const CounterId& id : plain_counters_) keys.push_back(layout.CounterKey(group, id));
  for (const CounterId& id : logs_) keys.push_back(layout.CounterKey(group, id));
  std::vector<double> counters_of_old_keys;
  for (const auto& [id, counter] : old_keys_) {
    keys.push_back(layout.CounterKey(group, id));
    counters_of_old_keys.push_back(counter);
  }
  if (earliest) keys.insert(keys.end(), {layout.ClockKey(group), layout.DueKey(group)});

  const std::string key_count = absl::StrCat(keys.size());
  const CallFields call = {.caller_clock = Number(earliest.has_value()),
                           .earliest = Number(earliest.value_or(0)),
                           .plain_count = Number(plain_counters_.size()),
                           .log_count = Number(logs_.size()),
                           .old_count = Number(old_keys_.size()),
                           .terms_count = Number(terms_numbers_.size())};
  const std::string argument = absl::StrCat(BytesOf(Doubles(call)), BytesOf(terms_),
                                            BytesOf(counters_of_old_keys), BytesOf(steps_));
  std::vector<absl::string_view> words = {with_script ? "EVAL" : "EVALSHA",
                                          with_script ? ScriptText() : ScriptHash(), key_count};
  words.insert(words.end(), keys.begin(), keys.end());
  words.emplace_back(argument);
  return Command(words);
}

void ScriptResult::NextStep() { time_ = static_cast<Micros>(Next()); }

Reading ScriptResult::NextCheck(bool has_real_amounts) {
  Reading reading{time_, static_cast<int64_t>(Next())};
  for (auto marks = static_cast<int>(Next()); marks > 0 && ok_; --marks) {
    const auto time = static_cast<Micros>(Next());
    const double amount = Next();
    reading.marks.push_back(
        {time, has_real_amounts ? std::bit_cast<int64_t>(amount) : static_cast<int64_t>(amount)});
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
