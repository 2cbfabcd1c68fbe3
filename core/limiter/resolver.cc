#include "core/limiter/resolver.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice {
namespace {

// A field of the charge at `index`, as the API names it.
[[gnu::cold]] std::string FieldName(size_t index, absl::string_view field) {
  return index == 0 ? std::string(field) : absl::StrCat("also[", index - 1, "].", field);
}

[[gnu::cold]] absl::Status UnknownPolicyError(size_t index, absl::string_view name) {
  return absl::NotFoundError(absl::StrCat(FieldName(index, "policy"), ": there is no policy named ",
                                          Quoted(name.empty() ? kDefaultPolicy : name),
                                          "; name one that the server has"));
}

bool IsIncurred(const Request& request, const Charge& charge) {
  return charge.incurred && request.action == Action::kAllow;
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

template <typename... Parts>
[[gnu::cold, gnu::noinline]] bool Resolver::Reject(const Parts&... parts) {
  decision_->error = absl::InvalidArgumentError(absl::StrCat(parts...));
  return false;
}

void Resolver::ResolveAll() {
  std::vector<Check>& checks = batch_.checks_;
  std::vector<const Policy*>& policies = batch_.charged_policies_;
  batch_.decisions_.clear();
  batch_.networks_.clear();
  batch_.requested_limits_.clear();
  checks.clear();
  policies.clear();
  policies.reserve(batch_.charges_.size());  // Decisions point into it.
  for (const Request& request : batch_.requests_) {
    request_ = &request;
    decision_ = &batch_.decisions_.emplace_back();
    first_check_ = checks.size();
    const size_t first_policy = policies.size();
    if (!Resolve()) checks.resize(first_check_);
    decision_->policies = {policies.data() + first_policy, policies.size() - first_policy};
    decision_->checks = {nullptr, checks.size() - first_check_};
  }
  // Only now have the checks stopped moving.
  Check* next = checks.data();
  for (Decision& decision : batch_.decisions_) {
    decision.checks = {next, decision.checks.size()};
    next += decision.checks.size();
  }
}

inline bool Resolver::Resolve() {
  if (!request_->error.ok()) {
    decision_->error = request_->error;
    return false;
  }
  const absl::Span<const Charge> charges = batch_.charges(*request_);
  if (charges.size() > kMaxCharges) return Reject(kTooManyCharges);
  if (request_->action != Action::kReset && !ValidateTime()) return false;
  for (size_t index = 0; index < charges.size(); ++index) {
    if (!ResolveCharge(index, charges[index]) || !FitsInBatch()) return false;
  }
  if (request_->detail) detailed_checks_ += batch_.checks_.size() - first_check_;
  return true;
}

inline bool Resolver::FitsInBatch() {
  const size_t checks = batch_.checks_.size();
  if (checks > kMaxBatchChecks) {
    return Reject("requests: a message may meet at most ", kMaxBatchChecks,
                  " limits in all; send fewer in each");
  }
  return !request_->detail || detailed_checks_ + checks - first_check_ <= kMaxDetailedChecks ||
         Reject("detail: a reply may describe at most ", kMaxDetailedChecks,
                " limits in all; send fewer requests in each message");
}

inline bool Resolver::ValidateTime() {
  if (!caller_time_) {
    return !request_->time ||
           Reject(
               "time: the server keeps its own clock; leave it out, or run the server with "
               "--clock caller");
  }
  if (!request_->time) {
    return Reject("time: it is required, as the server runs with --clock caller");
  }
  return (*request_->time >= 0 && *request_->time <= kLatestTime) ||
         Reject("time: it must be from 1970 to 2150");
}

inline bool Resolver::ValidateCharge(size_t index, const Charge& charge, const Policy* policy) {
  if (policy == nullptr) {
    decision_->error = UnknownPolicyError(index, charge.policy);
    return false;
  }
  if (names_ == ClientNames::kBounded) {
    if (charge.client.size() > kMaxClientBytes) {
      return Reject(FieldName(index, "client"), ": it has ", charge.client.size(),
                    " bytes, and may have at most ", kMaxClientBytes);
    }
    if (charge.client.empty() && policy->has_client_limit()) {
      return Reject(FieldName(index, "client"), ": it is empty, but policy ",
                    Quoted(policy->name()), " limits each client; say who is asking");
    }
  }
  if (request_->action == Action::kReset && !charge.client.empty() && !policy->has_client_limit()) {
    return Reject("client: policy ", Quoted(policy->name()),
                  " keeps nothing for each client; leave it empty to reset the whole policy");
  }
  if (request_->action == Action::kAdjust &&
      (charge.cost > kMaxAmount || charge.cost < -kMaxAmount)) {
    return Reject("amount: its size must be below 10^15");
  }
  if (charge.cost < 0 && request_->action != Action::kAdjust && !IsIncurred(*request_, charge)) {
    return Reject(FieldName(index, "cost"), ": it is negative; use Adjust to give back");
  }
  return true;
}

inline bool Resolver::ResolveCharge(size_t index, const Charge& charge) {
  const Policy* policy = batch_.policies_->Find(charge.policy);
  if (!ValidateCharge(index, charge, policy)) return false;
  batch_.charged_policies_.push_back(policy);

  absl::string_view client = charge.client;
  const Policy::Override* override = nullptr;
  if (policy->ip_prefix() && !client.empty()) {
    const std::optional<Network> address = Network::ParseAddress(client);
    if (!address) {
      return Reject(FieldName(index, "client"), ": ", Quoted(client),
                    " is not an IP address, which policy ", Quoted(policy->name()), " needs");
    }
    override = policy->FindOverride(*address);
    batch_.networks_.reserve(batch_.charges_.size());  // Checks point into it.
    client = batch_.networks_.emplace_back(policy->ClientOf(*address, override)).bytes();
  } else {
    override = policy->FindOverride(client);
  }

  const Algorithm* const* overriding = override != nullptr ? override->algorithms : nullptr;
  for (const Limit& limit : policy->limits()) {
    const Algorithm* algorithm = overriding != nullptr ? *overriding++ : limit.algorithm.get();
    if (algorithm == nullptr) continue;
    const bool per_client = limit.scope == Scope::kClient;
    // Resetting one client must not hand everyone else a fresh service-wide limit.
    if (request_->action == Action::kReset && !per_client && !client.empty()) continue;
    if (charge.limit) {
      algorithm = batch_.requested_limits_.emplace_back(algorithm->WithLimit(*charge.limit)).get();
    }
    const Role role = limit.shadow         ? Role::kShadow
                      : charge.alternative ? Role::kAlternative
                                           : Role::kEnforced;

    // Where charges meet on a counter, their costs add up and the stricter terms hold.
    Check& check = CheckOn(index, limit, per_client ? client : absl::string_view());
    if (check.charges == 0 || algorithm->capacity() < check.algorithm->capacity()) {
      check.algorithm = algorithm;
    }
    if (check.charges == 0 || role == Role::kEnforced) check.role = role;
    check.charges |= uint64_t{1} << index;
    AddCost(check, charge.cost, IsIncurred(*request_, charge));
  }
  return true;
}

inline Check& Resolver::CheckOn(size_t index, const Limit& limit, absl::string_view client) {
  std::vector<Check>& checks = batch_.checks_;
  for (size_t i = first_check_; index > 0 && i < checks.size(); ++i) {
    Check& earlier = checks[i];
    if (earlier.limit == &limit && earlier.client == client) return earlier;
  }
  Check& check = checks.emplace_back();
  check.limit = &limit;
  check.client = client;
  return check;
}

}  // namespace sluice
