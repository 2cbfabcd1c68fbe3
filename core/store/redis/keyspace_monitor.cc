#include "core/store/redis/keyspace_monitor.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/store/redis/client/monitor.h"

namespace sluice::redis {
namespace {

constexpr size_t kOffersPerRefresh = 256;

const Script& SecretScript() {
  static const auto* const script = new Script(R"lua(
    if ARGV[1] ~= '' then redis.call('SET', KEYS[1], ARGV[1], 'NX') end
    return {redis.call('GET', KEYS[1]) or '', redis.call('TIME')})lua");
  return *script;
}

// An offer that a full Redis does not take is made again later.
const Script& PlacementsScript() {
  static const auto* const script = new Script(R"lua(
    local in_force = {}
    for i = 1, #ARGV / 2 do
      local policy, offer = ARGV[2 * i - 1], ARGV[2 * i]
      local stored = redis.call('ZSCORE', KEYS[1], policy)
      if not stored then redis.pcall('ZADD', KEYS[1], offer, policy) end
      in_force[i] = stored or offer
    end
    return table.concat(in_force))lua");
  return *script;
}

}  // namespace

Command PlacementsCommand(const KeyLayout& layout, const KeyspaceMonitor::Offers& offers) {
  std::vector<std::string> words;
  for (const auto& [policy, placement] : offers) {
    words.push_back(absl::StrCat(absl::Hex(policy)));
    words.emplace_back(1, static_cast<char>(placement));
  }
  return {PlacementsScript(),
          {layout.PlacementsKey()},
          std::vector<absl::string_view>(words.begin(), words.end())};
}

KeyspaceMonitor::KeyspaceMonitor(const EventLoop& loop, Client& client, const KeyLayout& layout,
                                 Micros secret_wait, OnOutcome on_outcome)
    : loop_(loop),
      client_(client),
      layout_(layout),
      secret_wait_(secret_wait),
      on_outcome_(std::move(on_outcome)),
      next_(loop, [this] { Refresh(); }) {}

void KeyspaceMonitor::RefreshSoon() { RefreshIn(kTroubleInterval); }

void KeyspaceMonitor::RefreshIn(Micros delay) {
  if (!is_refreshing_) next_.StartBy(delay);
}

// A new server that offered a secret at once could come in ahead of running ones, just after Redis
// has lost theirs. Each would then count apart for a while.
void KeyspaceMonitor::Refresh() {
  if (!client_.topology().ok()) return Finish(client_.topology());
  is_refreshing_ = true;
  const FingerprintKey secret = keyspace_ ? keyspace_->secret : RandomFingerprintKey();
  const Micros waited = secret_missing_since_ ? loop_.Now() - *secret_missing_since_ : 0;
  const bool may_offer = keyspace_ || waited >= secret_wait_;
  const absl::string_view offer(reinterpret_cast<const char*>(secret.data()),
                                may_offer ? secret.size() : 0);
  client_.Send(SlotOfGroup(0), Command(SecretScript(), {layout_.SecretKey()}, {offer}),
               OnSilence::kWait, [this](const Response& response) { TakeSecret(response); });
}

void KeyspaceMonitor::TakeSecret(const Response& response) {
  is_refreshing_ = false;
  if (!response.status.ok()) {
    client_.RefreshSoon();
    secret_missing_since_.reset();
    // One lost primary of a cluster that is still up leaves the other groups working.
    const bool others_work = keyspace_ && client_.is_cluster() && !response.reply.is_error();
    return Finish(others_work ? client_.topology() : response.status);
  }
  const absl::string_view secret = response.reply[0].text();
  if (secret.empty()) {
    if (!secret_missing_since_) secret_missing_since_ = loop_.Now();
    return RefreshSoon();
  }
  if (secret.size() != sizeof(FingerprintKey)) {
    return Finish(client_.Failure(
        SlotOfGroup(0),
        secret == kRestoringMark
            ? "a backup is being restored into it. If that was cut short, run --restore again"
            : absl::StrCat("the key ", layout_.SecretKey(),
                           " is not Sluice's: use another prefix")));
  }
  Keyspace& keyspace = keyspace_ ? *keyspace_ : keyspace_.emplace();
  keyspace.is_cluster = client_.is_cluster();
  std::copy(secret.begin(), secret.end(), keyspace.secret.begin());
  OfferPlacementsAgain();
  const Reply time = response.reply[1];
  Finish(absl::OkStatus(), time[0].number() * kSecond + time[1].number());
}

void KeyspaceMonitor::AgreeOnPlacements(const Offers& offers,
                                        std::function<void(const absl::Status&)> done) {
  client_.Send(
      SlotOfGroup(0), PlacementsCommand(layout_, offers), OnSilence::kFail,
      [this, offers, done = std::move(done)](const Response& response) {
        const absl::string_view in_force = response.reply.text();
        if (!response.status.ok()) return done(response.status);
        if (in_force.size() != offers.size() || !keyspace_) {
          return done(client_.Failure(SlotOfGroup(0), layout_.PlacementsKey() + " is damaged"));
        }
        for (size_t i = 0; i < offers.size(); ++i) {
          keyspace_->placements[offers[i].first] = static_cast<Placement>(in_force[i]);
        }
        done(absl::OkStatus());
      });
}

void KeyspaceMonitor::OfferPlacementsAgain() {
  Offers& left = yet_to_offer_again_;
  if (left.empty() && keyspace_)
    left.assign(keyspace_->placements.begin(), keyspace_->placements.end());
  if (left.empty()) return;
  const size_t staying = left.size() - std::min(left.size(), kOffersPerRefresh);
  AgreeOnPlacements(Offers(left.begin() + static_cast<ptrdiff_t>(staying), left.end()),
                    [](const absl::Status&) {});
  left.resize(staying);
}

void KeyspaceMonitor::Finish(const absl::Status& outcome, std::optional<Micros> time) {
  next_.Restart(time ? kCalmInterval : kTroubleInterval);
  on_outcome_(outcome, time);
}

}  // namespace sluice::redis
