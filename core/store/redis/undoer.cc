#include "core/store/redis/undoer.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "core/base/fingerprint.h"

namespace sluice::redis {
namespace {

constexpr Micros kUndoRetryInterval = 100 * kMillisecond;

}  // namespace

Undoer::Undoer(const EventLoop& loop, Client& client, const KeyLayout& layout,
               RecentRefusals& refusals)
    : loop_(loop),
      client_(client),
      layout_(layout),
      refusals_(refusals),
      server_id_(absl::StrCat(absl::Hex(Fingerprint(RandomFingerprintKey(), "")))),
      retry_(loop, [this] {
        for (const std::shared_ptr<Call>& call : std::exchange(failed_, {})) Try(call, [] {});
      }) {}

std::shared_ptr<Receipt> Undoer::NewReceipt(size_t group) {
  const std::string id = absl::StrCat(server_id_, ":", ++receipts_);
  return {new Receipt{group, layout_.ReceiptKey(group, id)},
          [done_with = done_with_](Receipt* unused) {
            const std::unique_ptr<Receipt> receipt(unused);
            if (!receipt->is_in_doubt) done_with->push_back(std::move(*receipt));
          }};
}

// One that is not deleted expires.
void Undoer::Flush() {
  for (const Receipt& receipt : std::exchange(*done_with_, {})) {
    client_.Send(SlotOfGroup(receipt.group), Command({"DEL", receipt.key}), OnSilence::kFail,
                 [](const Response&) {});
  }
}

void Undoer::Send(std::vector<Undo> undos, std::optional<Micros> earliest,
                  std::function<void()> on_tried) {
  // The latest charge first, as that is the one that can be undone exactly.
  std::sort(undos.begin(), undos.end(), [](const Undo& a, const Undo& b) {
    return std::tie(a.receipt, b.entry) < std::tie(b.receipt, a.entry);
  });
  const auto untried = std::make_shared<size_t>();
  const auto count_down = [untried, on_tried = std::move(on_tried)] {
    if (--*untried == 0) on_tried();
  };
  for (auto next = undos.begin(); next != undos.end();) {
    const std::shared_ptr<Receipt> receipt = next->receipt;
    script_call_.Clear(ScriptNeeds::Purpose::kUndo);
    std::vector<CounterId> counters;
    for (; next != undos.end() && next->receipt == receipt; ++next) {
      script_call_.AddUndo(next->target, next->entry, next->whole);
      counters.push_back(next->target.place.id);
    }
    ++*untried;
    ++unconfirmed_;
    Try(std::make_shared<Call>(
            Call{receipt, script_call_.ToCommand(layout_, receipt->group, earliest, receipt->key),
                 loop_.Now() + kReceiptLife, std::move(counters)}),
        count_down);
  }
}

void Undoer::Try(const std::shared_ptr<Call>& call, const std::function<void()>& on_tried) {
  client_.Send(SlotOfGroup(call->receipt->group), call->command, OnSilence::kFail,
               [this, call, on_tried](const Response& response) {
                 if (response.status.ok() || loop_.Now() > call->give_up_at) {
                   --unconfirmed_;
                   for (const CounterId& counter : call->counters) refusals_.Forget(counter);
                 } else {
                   failed_.push_back(call);
                   retry_.StartBy(kUndoRetryInterval);
                   client_.RefreshSoon();
                 }
                 on_tried();
               });
}

}  // namespace sluice::redis
