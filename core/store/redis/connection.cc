#include "core/store/redis/connection.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/util.h>
#include <hiredis/hiredis.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <iterator>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice::redis {
namespace {

// Between attempts to reach a node that is down.
constexpr Micros kReconnectDelay = 10 * kMillisecond;
constexpr size_t kMaxWriteBytes = 1 << 20;

Connection& ConnectionAt(void* pointer) { return *static_cast<Connection*>(pointer); }

absl::string_view Explained(absl::string_view hello_error) {
  if (absl::StartsWith(hello_error, "NOAUTH")) return "it needs a password";
  if (absl::StartsWith(hello_error, "ERR unknown command")) return "it is older than Redis 6.2";
  return hello_error;
}

}  // namespace

Connection::Connection(const EventLoop& loop, const RedisOptions& options, const Tls* tls,
                       RedisAddress address, std::function<void(Connection&)> on_open)
    : loop_(loop),
      options_(options),
      tls_(tls),
      address_(std::move(address)),
      on_open_(std::move(on_open)),
      socket_(nullptr, bufferevent_free),
      reader_(nullptr, redisReaderFree),
      opener_(loop, [this] { Open(); }),
      silence_(loop, [this] { Drop(absl::StrCat("no answer in ", FormatDuration(Patience()))); }) {}

void Connection::Send(absl::string_view command, OnReply on_reply) {
  if (logged_in_) return Write(command, std::move(on_reply));
  absl::StrAppend(&held_, command);
  held_replies_.push_back(std::move(on_reply));
  if (socket_ == nullptr) opener_.StartIfIdle(open_delay_);
}

void Connection::Drop(absl::string_view cause) {
  const absl::Status failure = Failure(cause);
  std::deque<OnReply> unanswered = std::exchange(awaited_, {});
  std::move(held_replies_.begin(), held_replies_.end(), std::back_inserter(unanswered));
  held_replies_.clear();
  held_.clear();
  open_delay_ = logged_in_ ? 0 : kReconnectDelay;
  logged_in_ = false;
  socket_.reset();
  reader_.reset();
  silence_.Stop();
  for (const OnReply& on_reply : unanswered) on_reply(failure);
}

void Connection::Open() {
  constexpr int kOptions = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;
  socket_.reset(tls_ != nullptr ? tls_->NewSocket(loop_, address_.host, kOptions)
                                : bufferevent_socket_new(loop_.base(), -1, kOptions));
  reader_.reset(redisReaderCreate());
  bufferevent_setcb(
      socket_.get(), [](bufferevent*, void* self) { ConnectionAt(self).Read(); }, nullptr,
      [](bufferevent*, short what, void* self) { ConnectionAt(self).OnEvent(what); }, this);
  bufferevent_set_max_single_write(socket_.get(), kMaxWriteBytes);
  silence_.Restart(Patience());
  bufferevent_socket_connect_hostname(socket_.get(), loop_.dns(), AF_UNSPEC, address_.host.c_str(),
                                      address_.port);
}

void Connection::OnEvent(short what) {
  if ((what & BEV_EVENT_CONNECTED) == 0 || (what & BEV_EVENT_ERROR) != 0) return Drop(Fault(what));
  const int on = 1;
  setsockopt(bufferevent_getfd(socket_.get()), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(bufferevent_getfd(socket_.get()), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  bufferevent_enable(socket_.get(), EV_READ);
  LogIn();
}

std::string Connection::Fault(short what) const {
  const int error = errno;
  if (const int lookup = bufferevent_socket_get_dns_error(socket_.get())) {
    return absl::StrCat("cannot resolve the name: ", evutil_gai_strerror(lookup));
  }
  std::string tls_fault = tls_ != nullptr ? Tls::Fault(socket_.get()) : "";
  if (!tls_fault.empty()) return tls_fault;
  if ((what & BEV_EVENT_EOF) != 0) return "it closed the connection";
  const bool known = error != 0 && error != EAGAIN && error != EINPROGRESS;
  return known ? std::strerror(error) : "the connection failed";
}

void Connection::LogIn() {
  // An error may repeat the command, password and all, so only its first word is kept.
  const auto expect = [this](const std::string& command, const std::string& refusal) {
    Write(command, [this, refusal](const absl::StatusOr<Reply>& reply) {
      if (!reply.ok() || !reply->is_error()) return;
      Drop(absl::StrCat(refusal, " (", reply->text().substr(0, reply->text().find(' ')), ")"));
    });
  };
  if (!options_.user.empty()) {
    expect(Command({"AUTH", options_.user, options_.password}), "it refused the user and password");
  } else if (!options_.password.empty()) {
    expect(Command({"AUTH", options_.password}), "it refused the password");
  }
  if (options_.database != 0) {
    const std::string database = absl::StrCat(options_.database);
    expect(Command({"SELECT", database}), "it refused database " + database);
  }
  // Redis answers a stranger's short command with the reason, and a long one by hanging up.
  Write(Command({"HELLO", "2"}), [this](const absl::StatusOr<Reply>& reply) {
    if (reply.ok()) reply->is_error() ? Drop(Explained(reply->text())) : Release();
  });
}

void Connection::Release() {
  logged_in_ = true;
  on_open_(*this);
  bufferevent_write(socket_.get(), held_.data(), held_.size());
  std::move(held_replies_.begin(), held_replies_.end(), std::back_inserter(awaited_));
  held_replies_.clear();
  held_.clear();
}

void Connection::Write(absl::string_view command, OnReply on_reply) {
  bufferevent_write(socket_.get(), command.data(), command.size());
  awaited_.push_back(std::move(on_reply));
  silence_.StartIfIdle(Patience());
}

void Connection::Read() {
  evbuffer* input = bufferevent_get_input(socket_.get());
  const size_t size = evbuffer_get_length(input);
  redisReaderFeed(reader_.get(), reinterpret_cast<const char*>(evbuffer_pullup(input, -1)), size);
  evbuffer_drain(input, size);

  // A callback may drop the connection.
  while (reader_ != nullptr) {
    void* next = nullptr;
    if (redisReaderGetReply(reader_.get(), &next) != REDIS_OK) {
      return Drop("it does not speak Redis's protocol");
    }
    if (next == nullptr) return awaited_.empty() ? silence_.Stop() : silence_.Restart(Patience());
    const std::unique_ptr<void, decltype(&freeReplyObject)> owner(next, freeReplyObject);
    const Reply reply(static_cast<const redisReply*>(next));
    if (awaited_.empty()) return Drop(reply.text());
    const OnReply on_reply = std::move(awaited_.front());
    awaited_.pop_front();
    on_reply(reply);
  }
}

// Calls time out on their own. This is when to stop believing that the node is there at all.
Micros Connection::Patience() const { return std::max(kSecond, 2 * options_.timeout); }

}  // namespace sluice::redis
