#include "client/library/dispatcher.h"

#include <chrono>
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

void Deliver(const Client::Options& options, const Client::Callback& done,
             absl::StatusOr<Client::Decision>&& outcome) {
  ApplyFallback(options.when_unreachable, outcome);
  done(std::move(outcome));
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
    const std::lock_guard lock(mutex_);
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

  std::unique_lock lock(mutex_);
  if (stopping_) admitted.Update(absl::CancelledError("the client is being destroyed"));
  if (pending_ >= options.max_pending) {
    admitted.Update(absl::ResourceExhaustedError(absl::StrCat(
        options.max_pending, " calls (max_pending) already await the server at ", options.server)));
  }
  if (!admitted.ok()) {
    lock.unlock();
    Deliver(options, done, admitted);
    return false;
  }

  Call call = {std::move(request), deadline, std::move(done)};
  if (++pending_ == 1 && may_drive && !driven_) {
    driven_ = recently_driven_ = true;
    calls_.Add(std::move(call));
    return true;
  }
  inbox_.push_back(std::move(call));
  if (inbox_.size() > 1) return false;  // The first call has drawn the driver's attention.
  if (!driven_) {
    lock.unlock();
    wanted_.notify_one();
  } else if (!OnOwnThread()) {
    stream_.Interrupt();
  }
  return false;
}

// Only the caller's own call is in the queue, so it never runs another's callback.
void Dispatcher::DriveWhileAlone() {
  stream_.CatchUp();
  std::unique_lock lock(mutex_);
  while (pending_ > 0 && inbox_.empty()) {
    lock.unlock();
    stream_.Step();
    lock.lock();
  }
  driven_ = false;
  if (HasWork()) wanted_.notify_one();
}

void Dispatcher::Run() {
  std::unique_lock lock(mutex_);
  while (!stopping_ || pending_ > 0) {
    const bool wanted =
        wanted_.wait_for(lock, kIdleLook, [this] { return !driven_ && (stopping_ || HasWork()); });
    if (wanted || (!driven_ && !std::exchange(recently_driven_, false))) Drive(lock);
  }
}

void Dispatcher::Drive(std::unique_lock<std::mutex>& lock) {
  driven_ = true;
  lock.unlock();
  if (pending_ == 0) stream_.Listen();
  stream_.CatchUp();
  for (lock.lock(); HasWork(); lock.lock()) {
    TakeInbox(lock);
    stream_.Step();
  }
  driven_ = false;
}

void Dispatcher::TakeInbox(std::unique_lock<std::mutex>& lock) {
  taken_.swap(inbox_);
  lock.unlock();
  for (Call& call : taken_) calls_.Add(std::move(call));
  taken_.clear();
}

}  // namespace sluice::client
