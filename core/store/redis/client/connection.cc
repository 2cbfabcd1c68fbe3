#include "core/store/redis/client/connection.h"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace sluice::redis {
namespace {

// Between attempts to reach a node that is down.
constexpr Micros kReconnectDelay = 10 * kMillisecond;

// Why the node will not do, or empty. Redis 6.0 is the only one to answer HELLO and lack SET's
// PXAT.
std::string Objection(const Response& hello) {
  if (hello.Is("NOAUTH")) return "it needs a password";
  if (hello.Is("ERR unknown command") ||
      absl::StartsWith(hello.reply.Field("version").text(), "6.0.")) {
    return "it is older than Redis 6.2";
  }
  return std::string(hello.reply.is_error() ? hello.reply.text() : "");
}

}  // namespace

Connection::Connection(const Settings& settings, RedisAddress address)
    : settings_(settings),
      address_(std::move(address)),
      reader_(nullptr, redisReaderFree),
      opener_(settings.loop, [this] { Open(); }),
      watchdog_(settings.loop, [this] { CheckSilence(); }) {}

void Connection::Send(const Command& command, OnSilence on_silence, OnResponse on_response) {
  if (!socket_) opener_.StartBy(open_delay_);
  if (on_silence == OnSilence::kFail && is_silent_) {
    if (turned_away_.empty()) settings_.loop.Post([this] { FailTurnedAway(); });
    return turned_away_.push_back(std::move(on_response));
  }
  if (awaited_.empty() && held_.empty()) NoteProgress();
  if (logged_in_) return Write(command, on_silence, std::move(on_response));
  held_.push_back({on_silence, std::move(on_response), command});
}

void Connection::FailTurnedAway() {
  const Response response = {Failure(NoAnswerIn(settings_.timeout))};
  for (const OnResponse& on_response : std::exchange(turned_away_, {})) on_response(response);
}

void Connection::Drop(absl::string_view cause) {
  const absl::Status failure = Failure(cause);
  if (socket_) address_choice_ = socket_->choice() + 1;
  open_delay_ = logged_in_ ? 0 : kReconnectDelay;
  logged_in_ = false;
  socket_.reset();
  reader_.reset();
  ForgetScripts();
  // Or the next command would be turned away, however long ago the node came back.
  if (is_silent_) opener_.StartBy(10 * kReconnectDelay);
  const std::deque<Pending> held = std::exchange(held_, {});
  for (const Pending& sent : std::exchange(awaited_, {})) {
    if (sent.on_response) sent.on_response({.status = failure, .is_in_doubt = true});
  }
  for (const Pending& unsent : held) unsent.on_response({failure});
}

void Connection::Open() {
  if (socket_) return;
  socket_.emplace(settings_.loop,
                  Socket::Target{address_, settings_.tls, address_choice_, Patience()},
                  Socket::Events{.on_progress = [this] { NoteProgress(); },
                                 .on_open = [this] { LogIn(); },
                                 .on_data = [this](absl::string_view bytes) { Read(bytes); },
                                 .on_failure = [this](absl::string_view cause) { Drop(cause); }});
}

void Connection::LogIn() {
  reader_.reset(redisReaderCreate());
  NoteProgress();
  // An error may repeat the command, password and all, so only its first word is kept.
  const auto expect = [this](const Command& command, const std::string& refusal) {
    Write(command, OnSilence::kWait, [this, refusal](const Response& response) {
      const absl::string_view error = response.reply.text();
      if (!response.reply.is_error()) return;
      Drop(absl::StrCat(refusal, " (", error.substr(0, error.find(' ')), ")"));
    });
  };
  const RedisLogin& login = settings_.login;
  if (!login.user.empty()) {
    expect(Command({"AUTH", login.user, login.password}), "it refused the user and password");
  } else if (!login.password.empty()) {
    expect(Command({"AUTH", login.password}), "it refused the password");
  }
  if (login.database != 0) {
    const std::string database = absl::StrCat(login.database);
    expect(Command({"SELECT", database}), "it refused database " + database);
  }
  // Redis answers a stranger's short command with the reason, and a long one by hanging up.
  Write(Command({"HELLO", "2"}), OnSilence::kWait,
        [this](const Response& hello) { Release(hello); });
}

void Connection::Release(const Response& hello) {
  if (hello.is_in_doubt) return;
  if (const std::string objection = Objection(hello); !objection.empty()) return Drop(objection);
  logged_in_ = true;
  if (settings_.on_open) settings_.on_open(*this);
  for (Pending& pending : std::exchange(held_, {})) {
    if (pending.unsent) Write(*pending.unsent, pending.on_silence, std::move(pending.on_response));
  }
}

void Connection::Write(const Command& command, OnSilence on_silence, OnResponse on_response) {
  if (command.script() != nullptr && scripts_sent_.insert(command.script()).second) {
    socket_->Write(command.BytesWithScript());
  } else {
    socket_->Write(command.bytes());
  }
  awaited_.push_back({on_silence, std::move(on_response)});
}

void Connection::Read(absl::string_view bytes) {
  is_silent_ = false;
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
  // A callback may drop the connection.
  while (reader_ != nullptr) {
    void* next = nullptr;
    if (redisReaderGetReply(reader_.get(), &next) != REDIS_OK) {
      return Drop("it does not speak Redis's protocol");
    }
    if (next == nullptr) return NoteProgress();
    const std::unique_ptr<void, decltype(&freeReplyObject)> owner(next, freeReplyObject);
    const Reply reply(static_cast<const redisReply*>(next));
    if (awaited_.empty()) return Drop(reply.text());
    const OnResponse on_response = std::move(awaited_.front().on_response);
    awaited_.pop_front();
    if (on_response)
      on_response({reply.is_error() ? Failure(reply.text()) : absl::OkStatus(), reply});
  }
}

void Connection::NoteProgress() {
  quiet_since_ = settings_.loop.Now();
  watchdog_.StartBy(settings_.timeout);
}

// The loop reads what has arrived before it reports a timer. So a silence is measured only up to
// when the timer was due, and this thread's own delays do not count.
void Connection::CheckSilence() {
  if (awaited_.empty() && held_.empty()) return;
  const Micros quiet = watchdog_.due() - quiet_since_;
  // Until it is open, the socket has its own patience for each address.
  if (quiet >= Patience() && is_silent_)
    return reader_ != nullptr ? Drop(NoAnswerIn(Patience())) : void();
  if (quiet < settings_.timeout) return watchdog_.Restart(settings_.timeout - quiet);
  watchdog_.Restart(Patience() - quiet);
  FailOnSilence();
}

void Connection::FailOnSilence() {
  is_silent_ = true;
  const absl::Status failure = Failure(NoAnswerIn(settings_.timeout));
  std::vector<std::pair<OnResponse, bool>> failed;  // And whether each was sent.
  for (std::deque<Pending>* queue : {&awaited_, &held_}) {
    for (Pending& pending : *queue) {
      if (pending.on_silence != OnSilence::kFail || !pending.on_response) continue;
      failed.emplace_back(std::exchange(pending.on_response, nullptr), queue == &awaited_);
    }
  }
  std::erase_if(held_, [](const Pending& pending) { return !pending.on_response; });
  for (const auto& [on_response, was_sent] : failed) {
    on_response({.status = failure, .is_in_doubt = was_sent});
  }
}

Micros Connection::Patience() const { return std::max(kSecond, 2 * settings_.timeout); }

}  // namespace sluice::redis
