#include "core/store/memory/evictor.h"

#include <algorithm>

namespace sluice {
namespace {

constexpr size_t kSampleSize = 256;
constexpr int64_t kVisitsPerSample = 8 * kSampleSize;
// A table that is emptier than this once counters are forgotten shrinks, which frees the memory.
constexpr double kLeastLoadAtCap = 0.66;
constexpr std::chrono::seconds kActiveFor(10);

// By the settings of the client's latest request.
double UsedShare(const Counter& counter, Micros now) {
  const Algorithm& rule = counter.rule();
  return rule.Used(counter.state(), now) /
         static_cast<double>(std::max<int64_t>(1, rule.capacity()));
}

}  // namespace

void Evictor::MakeRoom() {
  const ScopedLock lock(mutex_);
  while (tables_.budget().IsShort()) {
    LimitMemory* limit = LargestLimit();
    if (limit == nullptr) return;
    if (visits_left_ <= 0 || sampled_limit_ != limit->id_) {
      sampled_limit_ = limit->id_;
      cutoff_ = SampleCutoff(*limit);
      visits_left_ = kVisitsPerSample;
    }
    visits_left_ -= ForgetUpTo(cutoff_, *limit);
  }
}

// Ranking 100,000 limits for each shard would cost more than the forgetting. So a ranking is kept
// until some limit may have grown by a 64th of the cap, or its first has under an equal share.
LimitMemory* Evictor::LargestLimit() {
  const Budget& budget = tables_.budget();
  while (!ranking_.empty() && ranking_.front().limit->bytes() < ranking_.front().bytes) {
    std::pop_heap(ranking_.begin(), ranking_.end());
    ranking_.back().bytes = ranking_.back().limit->bytes();
    std::push_heap(ranking_.begin(), ranking_.end());
  }
  if (ranking_.empty() || budget.client_growth() - growth_when_ranked_ > budget.max_bytes() / 64 ||
      ranking_.front().limit->bytes() <= budget.client_bytes() / std::ssize(ranking_)) {
    Rank();
  }
  return ranking_.empty() ? nullptr : ranking_.front().limit.get();
}

void Evictor::Rank() {
  ranking_.clear();
  growth_when_ranked_ = tables_.budget().client_growth();
  for (std::shared_ptr<LimitMemory>& limit : tables_.budget().Limits()) {
    if (limit->scope_ == Scope::kClient) ranking_.push_back({limit->bytes(), std::move(limit)});
  }
  std::make_heap(ranking_.begin(), ranking_.end());
}

// The cut is a tenth above the share of the least used few, since a flood's names have used about
// the same. It is never above the median.
double Evictor::SampleCutoff(const LimitMemory& limit) {
  std::vector<double> shares;
  shares.reserve(kSampleSize);
  const auto sample = [&, now = tables_.latest()](const Counter& counter) {
    shares.push_back(UsedShare(counter, now));
    return shares.size() < kSampleSize;
  };
  for (size_t i = 0; i < kClientShards && shares.size() < kSampleSize; ++i) {
    Shard& shard = tables_.shard((limit.next_shard_ + i) % kClientShards);
    const ScopedLock lock(shard.lock);
    for (const AlgorithmEntry* algorithm : Algorithms()) {
      if (const Table* table = shard.Find(limit.id_, algorithm->kind)) table->Scan(sample);
    }
  }
  if (shares.empty()) return 0;
  const auto quantile = [&](size_t rank) {
    std::nth_element(shares.begin(), shares.begin() + static_cast<ptrdiff_t>(rank), shares.end());
    return shares[rank];
  };
  return std::min(1.1 * quantile(shares.size() / 32), quantile((shares.size() - 1) / 2));
}

int64_t Evictor::ForgetUpTo(double cutoff, LimitMemory& limit) {
  int64_t visits = 0;
  int64_t forgotten = 0;
  double largest_share = largest_share_;
  for (size_t i = 0; i < kClientShards && visits == 0; ++i) {
    Shard& shard = tables_.shard(limit.next_shard_++ % kClientShards);
    const ScopedLock lock(shard.lock);
    const auto forget = [&, now = tables_.latest()](const Counter& counter) {
      ++visits;
      const double share = UsedShare(counter, now);
      if (share > cutoff) return Table::Visited::kKeep;
      forgotten += share > 0 ? 1 : 0;
      largest_share = std::max(largest_share, share);
      return Table::Visited::kErase;
    };
    shard.Sweep(limit.id_, forget, kLeastLoadAtCap, tables_.budget());
  }
  forgotten_ += forgotten;
  largest_share_ = largest_share;
  if (forgotten > 0) active_until_ = std::chrono::steady_clock::now() + kActiveFor;
  return visits;
}

}  // namespace sluice
