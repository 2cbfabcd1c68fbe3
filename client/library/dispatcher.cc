#include "client/library/dispatcher.h"

#include <chrono>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/library/messages.h"

namespace sluice::client {
namespace {

// How often an idle client looks at its connection, so that a stopping server need not wait for it.
// It cannot just block on the socket: gRPC would then route every caller's reply through it.
constexpr std::chrono::milliseconds kIdleLook{200};

// Where a blocking call's outcome arrives.
class Mailbox {
 public:
  void Put(absl::StatusOr<Client::Decision> outcome) {
    // The taker destroys this object, so it is notified before it can get the lock.
    const std::lock_guard lock(mutex_);
    outcome_ = std::move(outcome);
    filled_.notify_one();
  }

  absl::StatusOr<Client::Decision> Take() {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, [this] { return outcome_.has_value(); });
    return *std::move(outcome_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::optional<absl::StatusOr<Client::Decision>> outcome_;
};

// Whether this thread is in a callback, and whether that one's call was turned away by a stopping
// client.
thread_local bool in_callback = false;
thread_local bool in_last_callback = false;

void Deliver(const Client::Options& options, const Client::Callback& done,
             absl::StatusOr<Client::Decision>&& outcome) {
  ApplyFallback(options.when_unreachable, outcome);
  const bool was_in_callback = std::exchange(in_callback, true);
  done(std::move(outcome));
  in_callback = was_in_callback;
}

}  // namespace

Dispatcher::Dispatcher(Connection& connection)
    : connection_(connection),
      calls_([this](const Client::Callback& done, absl::StatusOr<Client::Decision> outcome) {
        --pending_;
        Deliver(connection_.options(), done, std::move(outcome));
      }),
      stream_(connection, calls_),
      thread_([this] { Run(); }) {}

void Dispatcher::Stop() {
  if (!thread_.joinable()) return;
  {
    const ScopedLock lock(mutex_);
    stopping_ = true;
    stream_.Interrupt();
  }
  wanted_.notify_one();
  thread_.join();
}

absl::StatusOr<Client::Decision> Dispatcher::Allow(Client::Request&& request) {
  if (OnOwnThread()) {
    return absl::FailedPreconditionError("a callback cannot wait for Allow; use AllowAsync");
  }
  Mailbox mailbox;
  const auto done = [&](absl::StatusOr<Client::Decision> outcome) {
    mailbox.Put(std::move(outcome));
  };
  if (Submit(std::move(request), done, /*may_drive=*/true)) DriveWhileAlone();
  return mailbox.Take();
}

void Dispatcher::AllowAsync(Client::Request&& request, Client::Callback&& done) {
  if (!done) done = [](const absl::StatusOr<Client::Decision>&) {};
  Submit(std::move(request), std::move(done), /*may_drive=*/false);
}

bool Dispatcher::Submit(Client::Request&& request, Client::Callback&& done, bool may_drive) {
  const Client::Options& options = connection_.options();
  const Instant deadline = std::chrono::steady_clock::now() + connection_.Timeout(request.timeout);
  absl::Status admitted = CheckRequest(request);

  mutex_.lock();
  if (stopping_) admitted.Update(absl::CancelledError("the client is being destroyed"));
  if (pending_ >= options.max_pending) {
    admitted.Update(absl::ResourceExhaustedError(absl::StrCat(
        options.max_pending, " calls (max_pending) already await the server at ", options.server)));
  }
  if (!admitted.ok()) {
    TurnAway(std::move(done), admitted, /*is_async=*/!may_drive);
    return false;
  }

  Call call = {std::move(request), deadline, std::move(done)};
  const bool drives = ++pending_ == 1 && may_drive && !driven_;
  if (drives) {
    driven_ = recently_driven_ = true;
    calls_.Add(std::move(call));
  } else {
    inbox_.push_back(std::move(call));
  }
  // Only the inbox's first call has to draw the driver's attention.
  const bool is_news = !drives && inbox_.size() == 1;
  const bool wakes = is_news && !driven_;
  if (is_news && driven_ && !OnOwnThread()) stream_.Interrupt();
  mutex_.unlock();
  if (wakes) wanted_.notify_one();
  return drives;
}

// A callback that tries again on an error must neither recurse nor keep the client from stopping.
void Dispatcher::TurnAway(Client::Callback&& done, const absl::Status& error, bool is_async) {
  const bool is_last = is_async && stopping_;
  if (is_async && in_callback && !stopping_) {
    turned_away_.emplace_back(std::move(done), error);
    stream_.Interrupt();
    wanted_.notify_one();
    return mutex_.unlock();
  }
  mutex_.unlock();
  if (is_last && std::exchange(in_last_callback, true)) return;
  Deliver(connection_.options(), done, error);
  if (is_last) in_last_callback = false;
}

// Only the caller's own call is in the queue, so it never runs another's callback.
void Dispatcher::DriveWhileAlone() {
  stream_.CatchUp();
  const ScopedLock lock(mutex_);
  while (pending_ > 0 && inbox_.empty() && turned_away_.empty()) {
    mutex_.unlock();
    stream_.Step();
    mutex_.lock();
  }
  driven_ = false;
  if (HasWork()) wanted_.notify_one();
}

void Dispatcher::Run() {
  const ScopedLock lock(mutex_);
  const auto is_wanted = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !driven_ && (stopping_ || HasWork());
  };
  while (!stopping_ || HasWork()) {
    const bool wanted = wanted_.wait_for(mutex_, kIdleLook, is_wanted);
    if (wanted || (!driven_ && !std::exchange(recently_driven_, false))) Drive();
  }
}

void Dispatcher::Drive() {
  driven_ = true;
  mutex_.unlock();
  if (pending_ == 0) stream_.Listen();
  stream_.CatchUp();
  for (mutex_.lock(); HasWork(); mutex_.lock()) {
    TakeInbox();
    pending_ > 0 || !stream_.quiet() ? stream_.Step() : stream_.CatchUp();
  }
  driven_ = false;
}

void Dispatcher::TakeInbox() {
  taken_.swap(inbox_);
  const auto turned_away = std::exchange(turned_away_, {});
  mutex_.unlock();
  for (Call& call : taken_) calls_.Add(std::move(call));
  taken_.clear();
  for (const auto& [done, error] : turned_away) Deliver(connection_.options(), done, error);
}

}  // namespace sluice::client
