#include "service/api/gatherer.h"

#include <algorithm>
#include <cassert>
#include <utility>
#include <vector>

namespace sluice {
namespace {

// A larger batch would save no more. Calls that share one then stay within a batch's bounds
// together, and a larger call has one to itself.
constexpr size_t kGatheredCharges = 256;
// A batch that has grown past this gives its memory back.
constexpr size_t kMaxKeptChecks = 4 * kMaxBatch;

// About what deciding and answering a charge takes, and what describing its limits adds.
constexpr size_t kChargeBytes = 256;
constexpr size_t kDetailBytes = 1024;

}  // namespace

// The calls of one batch.
class Gatherer::Round {
 public:
  Round() {
    batch.check_still_wanted = [this](size_t request) {
      const auto member =
          std::partition_point(members_.begin(), members_.end(),
                               [&](const Member& one) { return one.first + one.count <= request; });
      return member->context->CheckStillWanted(std::chrono::steady_clock::now());
    };
  }

  void Add(CallContext& context) { members_.push_back({&context}); }

  void Fill(const PolicySet& policies, Metrics& metrics) {
    const Instant now = std::chrono::steady_clock::now();
    batch.Clear();
    for (Member& member : members_) {
      member.first = batch.size();
      member.status = member.context->CheckStillWanted(now);
      if (!member.status.ok()) {
        metrics.CountRejection(member.status);
      } else if (!(member.status = member.context->call_->AddRequests(policies, batch)).ok()) {
        ++metrics.invalid_requests;
        batch.Truncate(member.first);
      }
      member.count = batch.size() - member.first;
    }
  }

  void Answer(Metrics& metrics) {
    metrics.Count(batch);
    CountLatencies(metrics);
    for (const Member& member : members_) {
      const absl::Span<const Decision> decisions =
          batch.decisions().subspan(member.first, member.count);
      CallContext& context = *member.context;
      context.Finish(member.status.ok() ? context.call_->Answer(decisions) : member.status);
    }
    members_.clear();
    is_reusable.store(batch.checks().size() <= kMaxKeptChecks, std::memory_order_release);
  }

  Batch batch;
  std::atomic<bool> is_reusable = false;

 private:
  struct Member {
    CallContext* context;
    absl::Status status;
    size_t first = 0;
    size_t count = 0;
  };

  // Calls that came in one read are counted at once.
  void CountLatencies(Metrics& metrics) const {
    const Instant now = std::chrono::steady_clock::now();
    int64_t calls = 0;
    for (size_t i = 0; i < members_.size(); ++i) {
      const Instant arrived = members_[i].context->arrived;
      ++calls;
      if (i + 1 < members_.size() && members_[i + 1].context->arrived == arrived) continue;
      metrics.CountLatency(now - arrived, std::exchange(calls, 0));
    }
  }

  std::vector<Member> members_;
};

Gatherer::Gatherer(Handler& handler) : handler_(handler) {}

Gatherer::~Gatherer() { assert(empty()); }

void Gatherer::Add(CallContext& context, size_t charges) {
  if (charges_ + charges > kGatheredCharges) Flush();
  if (round_ == nullptr) round_ = std::make_shared<Round>();
  round_->Add(context);
  charges_ += charges;
  if (charges_ >= kGatheredCharges) Flush();
}

void Gatherer::Flush() {
  if (std::exchange(charges_, 0) == 0) return;
  std::shared_ptr<Round> round = std::move(round_);
  Metrics& metrics = handler_.metrics();
  handler_.limiter().Decide(
      round->batch, [&](const PolicySet& policies) { round->Fill(policies, metrics); },
      [round, &metrics] { round->Answer(metrics); });
  if (round->is_reusable.exchange(false, std::memory_order_acquire) && round_ == nullptr) {
    round_ = std::move(round);
  }
}

void CallContext::Start(Reply reply) {
  assert(call_ != nullptr && !reply_);
  reply_ = std::move(reply);
  const Call::Size size = call_->size();
  if (size.charges == 0) return call_->AnswerAlone(std::exchange(reply_, nullptr));
  if (memory.TryGrow(size.charges * kChargeBytes + size.detailed * kDetailBytes)) {
    return gatherer_.Add(*this, size.charges);
  }
  const absl::Status no_room = NoRoomForCallError();
  metrics().CountRejection(no_room);
  Finish(no_room);
}

void CallContext::GiveBack() {
  if (call_ == nullptr) return;
  call_->bytes_handled_ += memory.bytes();
  gatherer_.pool_.Give(factory_, std::move(call_));
}

absl::Status CallContext::CheckStillWanted(Instant now) const {
  if (cancelled_.load(std::memory_order_relaxed)) return absl::CancelledError();
  return now < deadline ? absl::OkStatus() : absl::DeadlineExceededError("the deadline has passed");
}

}  // namespace sluice
