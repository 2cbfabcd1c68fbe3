#include "core/limiter/resolver.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice {
namespace {

template <typename... Parts>
[[gnu::cold, gnu::noinline]] bool Reject(Request& request, const Parts&... parts) {
  request.decision.error = absl::InvalidArgumentError(absl::StrCat(parts...));
  return false;
}

// A field of the charge at `index`, as the API names it.
[[gnu::cold]] std::string FieldName(size_t index, absl::string_view field) {
  return index == 0 ? std::string(field) : absl::StrCat("also[", index - 1, "].", field);
}

[[gnu::cold]] bool RejectPolicy(Request& request, size_t index, absl::string_view name) {
  request.decision.error = absl::NotFoundError(
      absl::StrCat(FieldName(index, "policy"), ": there is no policy named ",
                   Quoted(name.empty() ? kDefaultPolicy : name), "; name one that the server has"));
  return false;
}

bool IsIncurred(const Request& request, const Charge& charge) {
  return request.action == Action::kAdjust || (charge.incurred && request.action == Action::kAllow);
}

// A cost beyond every capacity is as good as any larger one, and sums of those cannot overflow.
void AddCost(Check& check, int64_t cost, bool incurred) {
  const auto add = [&](int64_t& sum, int64_t amount) { sum = std::min(sum + amount, kMaxUsage); };
  cost = std::clamp(cost, -kMaxUsage, kMaxUsage);
  if (cost < 0) return add(check.refund, -cost);
  add(check.cost, cost);
  if (incurred) add(check.incurred, cost);
}

}  // namespace

void Resolver::ResolveAll() {
  batch_.checks_.clear();
  batch_.networks_.clear();
  batch_.stand_ins_.clear();
  for (Request& request : batch_.requests_) {
    request.first_check = static_cast<uint32_t>(batch_.checks_.size());
    if (!request.decision.error.ok() || !Resolve(request)) {
      batch_.checks_.resize(request.first_check);
    }
    request.check_count = static_cast<uint32_t>(batch_.checks_.size()) - request.first_check;
  }
}

inline bool Resolver::Resolve(Request& request) {
  if (request.charge_count > kMaxCharges) return Reject(request, kTooManyCharges);
  if (request.action != Action::kReset && !ValidateTime(request)) return false;
  for (size_t index = 0; index < request.charge_count; ++index) {
    if (!ResolveCharge(request, index) || !FitsInBatch(request)) return false;
  }
  if (request.detail) detailed_checks_ += batch_.checks_.size() - request.first_check;
  return true;
}

inline bool Resolver::FitsInBatch(Request& request) {
  const size_t checks = batch_.checks_.size();
  if (checks > kMaxBatchChecks) {
    return Reject(request, "requests: a message may meet at most ", kMaxBatchChecks,
                  " limits in all; send fewer in each");
  }
  return !request.detail || detailed_checks_ + checks - request.first_check <= kMaxDetailedChecks ||
         Reject(request, "detail: a reply may describe at most ", kMaxDetailedChecks,
                " limits in all; send fewer requests in each message");
}

inline bool Resolver::ValidateTime(Request& request) const {
  if (!caller_time_) {
    return !request.time ||
           Reject(request,
                  "time: the server keeps its own clock; leave it out, or run the server with "
                  "--clock caller");
  }
  if (!request.time) {
    return Reject(request, "time: it is required, as the server runs with --clock caller");
  }
  return (*request.time >= 0 && *request.time <= kLatestTime) ||
         Reject(request, "time: it must be from 1970 to 2150");
}

inline bool Resolver::ValidateCharge(Request& request, size_t index, const Policy* policy) const {
  const Charge& charge = batch_.charges(request)[index];
  if (policy == nullptr) return RejectPolicy(request, index, charge.policy);
  if (names_ == ClientNames::kBounded) {
    if (charge.client.size() > kMaxClientBytes) {
      return Reject(request, FieldName(index, "client"), ": it has ", charge.client.size(),
                    " bytes, and may have at most ", kMaxClientBytes);
    }
    if (charge.client.empty() && policy->has_client_limit()) {
      return Reject(request, FieldName(index, "client"), ": it is empty, but policy ",
                    Quoted(policy->name()), " limits each client; say who is asking");
    }
  }
  if (request.action == Action::kReset && !charge.client.empty() && !policy->has_client_limit()) {
    return Reject(request, "client: policy ", Quoted(policy->name()),
                  " keeps nothing for each client; leave it empty to reset the whole policy");
  }
  if (request.action == Action::kAdjust &&
      (charge.cost > kMaxAmount || charge.cost < -kMaxAmount)) {
    return Reject(request, "amount: its size must be below 10^15");
  }
  if (charge.cost < 0 && !IsIncurred(request, charge)) {
    return Reject(request, FieldName(index, "cost"), ": it is negative; use Adjust to give back");
  }
  return true;
}

inline bool Resolver::ResolveCharge(Request& request, size_t index) {
  const Charge& charge = batch_.charges(request)[index];
  const Policy* policy = batch_.policies_->Find(charge.policy);
  if (!ValidateCharge(request, index, policy)) return false;

  absl::string_view client = charge.client;
  const Policy::Override* override = nullptr;
  if (policy->ip_prefix() && !client.empty()) {
    const std::optional<Network> address = Network::ParseAddress(client);
    if (!address) {
      return Reject(request, FieldName(index, "client"), ": ", Quoted(client),
                    " is not an IP address, which policy ", Quoted(policy->name()), " needs");
    }
    override = policy->FindOverride(*address);
    batch_.networks_.reserve(batch_.charges_.size());  // Checks point into it.
    client = batch_.networks_.emplace_back(policy->ClientOf(*address)).bytes();
  } else {
    override = policy->FindOverride(client);
  }

  const Algorithm* const* overriding = override != nullptr ? override->algorithms : nullptr;
  for (const Limit& limit : policy->limits()) {
    const Algorithm* algorithm = overriding != nullptr ? *overriding++ : limit.algorithm.get();
    if (algorithm == nullptr) continue;
    const bool per_client = limit.scope == Scope::kClient;
    // Resetting one client must not hand everyone else a fresh service-wide limit.
    if (request.action == Action::kReset && !per_client && !client.empty()) continue;
    const OverrideTag tag = algorithm == limit.algorithm.get() ? kNoOverride : override->tag;
    if (charge.limit) algorithm = StandIn(*algorithm, *charge.limit);
    const Role role = limit.shadow         ? Role::kShadow
                      : charge.alternative ? Role::kAlternative
                                           : Role::kEnforced;

    // Where charges meet on a counter, their costs add up and the stricter terms hold.
    Check& check = CheckOn(request, index, limit, per_client ? client : absl::string_view(), tag);
    if (check.charges == 0 || algorithm->capacity() < check.algorithm->capacity()) {
      check.algorithm = algorithm;
    }
    if (check.charges == 0 || role == Role::kEnforced) check.role = role;
    check.charges |= uint64_t{1} << index;
    AddCost(check, charge.cost, IsIncurred(request, charge));
  }
  return true;
}

inline Check& Resolver::CheckOn(const Request& request, size_t index, const Limit& limit,
                                absl::string_view client, OverrideTag tag) {
  std::vector<Check>& checks = batch_.checks_;
  for (size_t i = request.first_check; index > 0 && i < checks.size(); ++i) {
    Check& earlier = checks[i];
    if (earlier.limit == &limit && earlier.tag == tag && earlier.client == client) return earlier;
  }
  Check& check = checks.emplace_back();
  check.limit = &limit;
  check.client = client;
  check.tag = tag;
  return check;
}

const Algorithm* Resolver::StandIn(const Algorithm& algorithm, int64_t limit) {
  Settings settings = algorithm.settings();
  if (settings.algorithm != AlgorithmKind::kFixedWindow) return &algorithm;
  settings.limit = std::clamp<int64_t>(limit, 0, kMaxAmount);
  return batch_.stand_ins_.emplace_back(*MakeAlgorithm(settings)).get();
}

}  // namespace sluice
