#include "service/http/beast/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <boost/asio/write.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/status.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/units.h"

namespace sluice::beast {
namespace {

namespace http = boost::beast::http;

constexpr size_t kReadBytes = size_t{16} << 10;
// While the server stops: how long a request may take to start, and then to arrive.
constexpr std::chrono::milliseconds kLastCall(100);
constexpr std::chrono::milliseconds kLastRequest(2000);

absl::string_view View(boost::beast::string_view text) { return {text.data(), text.size()}; }

}  // namespace

struct Connection::Step {
  void operator()(ErrorCode error, size_t bytes = 0) const {
    if (error || !self->socket_.is_open()) return self->Close();
    ((*self).*then)(bytes);
  }

  std::shared_ptr<Connection> self;
  Then then;
};

Connection::Connection(Loop& loop, Socket socket, TlsContext tls)
    : loop_(loop), socket_(std::move(socket)), tls_context_(std::move(tls)) {
  if (tls_context_) tls_.emplace(socket_, *tls_context_);
}

void Connection::Start() {
  const int on = 1;
  setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  AwaitRequest();
  if (!tls_) return Read();
  Enter(Phase::kReceiving);
  tls_->async_handshake(asio::ssl::stream_base::server,
                        Step{shared_from_this(), &Connection::Received});
}

void Connection::Enter(Phase phase) {
  phase_ = phase;
  if (phase == Phase::kServing) {
    waiting_since_ = deadline_ = kNever;
    return;
  }
  const ListenerOptions& options = loop_.site().options;
  waiting_since_ = std::chrono::steady_clock::now();
  deadline_ =
      waiting_since_ + (phase == Phase::kIdle ? options.idle_timeout : options.request_timeout);
  if (loop_.draining()) Hurry();
}

void Connection::Hurry() {
  if (phase_ == Phase::kServing) return;
  const bool busy = phase_ == Phase::kReceiving || phase_ == Phase::kSending;
  deadline_ =
      std::min(deadline_, std::chrono::steady_clock::now() + (busy ? kLastRequest : kLastCall));
}

void Connection::TimeOut() {
  if (phase_ == Phase::kReceiving || phase_ == Phase::kSending) ++loop_.site().counts.timed_out;
  Close();
}

void Connection::Close() {
  if (!socket_.is_open()) return;
  ErrorCode ignored;
  socket_.close(ignored);
  ReleaseBody();
  loop_.Forget(shared_from_this());
}

void Connection::Read() {
  Step step{shared_from_this(), &Connection::Received};
  if (tls_) return tls_->async_read_some(in_.prepare(kReadBytes), std::move(step));
  socket_.async_read_some(in_.prepare(kReadBytes), std::move(step));
}

void Connection::Write(Then then) {
  Step step{shared_from_this(), then};
  if (tls_) return asio::async_write(*tls_, asio::buffer(out_), std::move(step));
  asio::async_write(socket_, asio::buffer(out_), std::move(step));
}

void Connection::AwaitRequest() {
  ReleaseBody();
  parser_.emplace();
  parser_->header_limit(kMaxHeaderBytes);
  parser_->body_limit(kMaxMessageBytes);
  parsed_bytes_ = 0;
  request_.method = {};
  request_.headers.clear();
  Enter(Phase::kIdle);
}

void Connection::Received(size_t bytes) {
  in_.commit(bytes);
  if (phase_ == Phase::kIdle && in_.size() > 0) Enter(Phase::kReceiving);
  Parse();
}

void Connection::Parse() {
  const bool had_header = parser_->is_header_done();
  ErrorCode error;
  while (in_.size() > 0 && !parser_->is_done() && !error) {
    const size_t used = parser_->put(in_.data(), error);
    in_.consume(used);
    parsed_bytes_ += used;
    // Now, before trailers can join the headers.
    if (parser_->is_header_done() && request_.method.empty()) TakeHeader();
  }
  const std::string& body = parser_->get().body();
  // The parser's own limit leaves out the framing of chunks, and trailers.
  const size_t framing = parsed_bytes_ - body.size() + (parser_->is_done() ? 0 : in_.size());

  if (error == http::error::body_limit) {
    return Reject(413, "the body is larger than " + FormatBytes(kMaxMessageBytes));
  }
  if (error == http::error::header_limit || framing > kMaxHeaderBytes) {
    return Reject(431, "the headers are larger than " + FormatBytes(kMaxHeaderBytes));
  }
  if (error && error != http::error::need_more) {
    return Reject(400, "this is not an HTTP/1.1 request: " + error.message());
  }
  if (!parser_->is_header_done()) return Read();
  if (!parser_->chunked() && request_.Header("Transfer-Encoding")) {
    return Reject(400, "the only Transfer-Encoding that is understood is chunked");
  }
  if (!HasRoomForBody()) return Reject(503, "too many large requests are arriving at once");

  if (parser_->is_done()) {
    request_.body = body;
    keep_alive_ = parser_->keep_alive();
    Enter(Phase::kServing);
    return loop_.site().serve(*this);
  }
  if (had_header ||
      !absl::EqualsIgnoreCase(request_.Header("Expect").value_or(""), "100-continue")) {
    return Read();
  }
  out_ = "HTTP/1.1 100 Continue\r\n\r\n";
  Write(&Connection::Continued);
}

void Connection::Continued(size_t /*bytes*/) { Read(); }

void Connection::TakeHeader() {
  const auto& message = parser_->get();
  request_.method = View(message.method_string());
  const std::pair<absl::string_view, absl::string_view> target =
      absl::StrSplit(View(message.target()), absl::MaxSplits('?', 1));
  request_.path = target.first;
  request_.query = target.second;
  for (const auto& field : message) {
    request_.headers.push_back({View(field.name_string()), View(field.value())});
  }
}

bool Connection::HasRoomForBody() {
  const uint64_t size = parser_->content_length().value_or(parser_->get().body().size());
  if (size <= kLargeBodyBytes || holds_large_body_) return true;
  holds_large_body_ = true;
  return ++loop_.site().large_bodies <= kMaxLargeBodies;
}

void Connection::ReleaseBody() {
  if (std::exchange(holds_large_body_, false)) --loop_.site().large_bodies;
}

void Connection::Reject(int status, absl::string_view detail) {
  keep_alive_ = false;
  Fail(status, detail);
}

void Connection::Finish() {
  if (loop_.context().get_executor().running_in_this_thread()) return Respond();
  Post(loop_.context(), [this] { Respond(); });
}

void Connection::Respond() {
  keep_alive_ = keep_alive_ && !loop_.draining();
  out_.clear();
  absl::StrAppend(&out_, "HTTP/1.1 ", response_.status, " ",
                  View(http::obsolete_reason(http::int_to_status(response_.status))),
                  "\r\nDate: ", loop_.date(), "\r\nContent-Length: ", response_.body.size(),
                  "\r\nConnection: ", keep_alive_ ? "keep-alive" : "close",
                  "\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n",
                  response_.headers, "\r\n");
  const std::string body = std::move(response_.body);
  if (request_.method != "HEAD") out_ += body;
  response_.headers.clear();
  Enter(Phase::kSending);
  Write(&Connection::Sent);
}

void Connection::Sent(size_t bytes) {
  if (bytes > kReadBytes) std::string().swap(out_);
  AwaitRequest();
  if (keep_alive_) return Received(0);
  // Closing over unread input would reset the connection, and could take the reply with it.
  ErrorCode ignored;
  socket_.shutdown(Socket::shutdown_send, ignored);
  Enter(Phase::kClosing);
  Discard(0);
}

void Connection::Discard(size_t /*bytes*/) {
  socket_.async_read_some(in_.prepare(kReadBytes), Step{shared_from_this(), &Connection::Discard});
}

}  // namespace sluice::beast
