#include "core/algorithms/settings.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace sluice {
namespace {

constexpr char kSettingPayload[] = "sluice/setting";
constexpr char kProblemPayload[] = "sluice/problem";

}  // namespace

GivenSettings GivenSettings::Over(const GivenSettings& base) const {
  const auto pick = [](const auto& own, const auto& inherited) { return own ? own : inherited; };
  return {pick(limit, base.limit),     pick(window, base.window),
          pick(burst, base.burst),     pick(refill_every, base.refill_every),
          pick(aligned, base.aligned), pick(count_refused, base.count_refused)};
}

absl::StatusOr<Settings> ResolveLimitPerWindow(const GivenSettings& given,
                                               const GivenSettings& base) {
  const GivenSettings all = given.Over(base);
  if (!all.limit) return MissingSettingError("limit", "100");
  if (!all.window) return MissingSettingError("window", "1m");
  return Settings{.limit = *all.limit,
                  .window = *all.window,
                  .aligned = all.aligned.value_or(false),
                  .count_refused = all.count_refused.value_or(false)};
}

absl::Status SettingError(absl::string_view setting, absl::string_view problem) {
  absl::Status error = absl::InvalidArgumentError(absl::StrCat(setting, " ", problem));
  error.SetPayload(kSettingPayload, absl::Cord(setting));
  error.SetPayload(kProblemPayload, absl::Cord(problem));
  return error;
}

absl::Status MissingSettingError(absl::string_view setting, absl::string_view example) {
  return SettingError(setting,
                      absl::StrCat("is missing; add it, as in `", setting, ": ", example, "`"));
}

std::optional<SettingProblem> ProblemOf(const absl::Status& error) {
  const auto setting = error.GetPayload(kSettingPayload);
  const auto problem = error.GetPayload(kProblemPayload);
  if (!setting.has_value() || !problem.has_value()) return std::nullopt;
  return SettingProblem{std::string(*setting), std::string(*problem)};
}

}  // namespace sluice
