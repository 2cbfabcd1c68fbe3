#include "core/store/redis/script_call.h"

#include <bit>
#include <cstddef>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "core/decision/decide.h"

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

void Reading::Restore(Micros now, State& state) const {
  state = State();
  for (const Mark& mark : marks) state.Append({mark.time + now - time, mark.amount});
}

Target::Target(const Algorithm& algorithm, const Place& its_place)
    : place(its_place),
      is_log(algorithm.keeps_log()),
      terms{.kind = Number(algorithm.kind()),
            .capacity = Number(algorithm.capacity()),
            .scale = Number(algorithm.stored_settings().scale),
            .window = Number(algorithm.stored_settings().window),
            .since = Number(place.since)} {}

Target::Target(const Request& request, const Check& check, const Place& its_place)
    : Target(*check.algorithm, its_place) {
  terms.ceiling = Number(CeilingOf(request, check));
  terms.role = Number(check.role);
  terms.counts_refusal = Number(CountsRefusal(request, check));
  terms.cost = Number(check.cost);
  terms.incurred = Number(check.incurred);
  terms.refund = Number(check.refund);
}

void ScriptCall::Clear(ScriptNeeds::Purpose purpose) {
  needs_ = {purpose};
  counter_numbers_.clear();
  plain_counters_.clear();
  logs_.clear();
  old_keys_.clear();
  terms_numbers_.clear();
  terms_.clear();
  body_.clear();
  check_count_ = 0;
}

std::array<double, 2> ScriptCall::Declare(const Target& target) {
  const Place& place = target.place;
  int& counter = counter_numbers_[place.id];
  if (counter == 0) {
    std::vector<CounterId>& kind = target.is_log ? logs_ : plain_counters_;
    kind.push_back(place.id);
    counter = static_cast<int>(kind.size()) * (target.is_log ? -1 : 1);
    needs_.algorithms |= static_cast<uint8_t>(1 << static_cast<int>(place.id.algorithm));
  }
  if (place.old_id) old_keys_.try_emplace(*place.old_id, counter);

  const Terms terms = Doubles(target.terms);
  int& terms_number = terms_numbers_[terms];
  if (terms_number == 0) {
    Extend(terms_, terms);
    terms_number = static_cast<int>(terms_numbers_.size());
  }
  ++check_count_;
  return {Number(counter), Number(terms_number)};
}

void ScriptCall::AddStep(StepAction action, bool detail, Micros time) {
  newest_step_at_ = body_.size();
  Extend(body_, Doubles(StepFields{Number(action), Number(detail), Number(time)}));
}

void ScriptCall::AddCheck(const Target& target) {
  Extend(body_, Declare(target));
  ++body_[newest_step_at_ + offsetof(StepFields, check_count) / sizeof(double)];
}

void ScriptCall::AddUndo(const Target& target, uint32_t entry, bool whole) {
  const auto [counter, terms] = Declare(target);
  Extend(body_, Doubles(UndoFields{counter, terms, Number(entry), Number(whole)}));
}

void ScriptCall::AddCounter(const Target& target, const State& state, bool has_real_amounts) {
  Extend(body_, Declare(target));
  body_.push_back(Number(state.size()));
  for (size_t i = 0; i < state.size(); ++i) {
    const Mark mark = state[i];
    Extend(body_, {Number(mark.time),
                   has_real_amounts ? std::bit_cast<double>(mark.amount) : Number(mark.amount)});
  }
}

Command ScriptCall::ToCommand(const KeyLayout& layout, size_t group, std::optional<Micros> earliest,
                              absl::string_view receipt_key) const {
  std::vector<std::string> keys;
  keys.reserve(counter_numbers_.size() + 3);
  for (const CounterId& id : plain_counters_) keys.push_back(layout.CounterKey(group, id));
  for (const CounterId& id : logs_) keys.push_back(layout.CounterKey(group, id));
  std::vector<double> counters_of_old_keys;
  for (const auto& [id, counter] : old_keys_) {
    keys.push_back(layout.CounterKey(group, id));
    counters_of_old_keys.push_back(counter);
  }
  if (!receipt_key.empty()) keys.emplace_back(receipt_key);
  if (earliest) keys.insert(keys.end(), {layout.ClockKey(group), layout.DueKey(group)});

  ScriptNeeds needs = needs_;
  needs.logs = !logs_.empty();
  needs.old_keys = !old_keys_.empty();
  needs.receipt = !receipt_key.empty();
  needs.caller_clock = earliest.has_value();
  const CallFields call = {.earliest = Number(earliest.value_or(0)),
                           .plain_count = Number(plain_counters_.size()),
                           .log_count = Number(logs_.size()),
                           .old_count = Number(old_keys_.size()),
                           .terms_count = Number(terms_numbers_.size())};
  const std::string argument = absl::StrCat(BytesOf(Doubles(call)), BytesOf(terms_),
                                            BytesOf(counters_of_old_keys), BytesOf(body_));
  return {ScriptFor(needs), keys, {argument}};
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
