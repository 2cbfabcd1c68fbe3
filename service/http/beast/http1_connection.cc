#include "service/http/beast/http1_connection.h"

#include <algorithm>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/status.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/units.h"
#include "service/http/beast/http2_connection.h"

namespace sluice::beast {
namespace {

namespace http = boost::beast::http;

constexpr absl::string_view kHttp2Greeting = "PRI * HTTP/2.0\r\n";

absl::string_view View(boost::beast::string_view text) { return {text.data(), text.size()}; }

bool HasChosenHttp2(Channel& channel) {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  if (channel.tls) SSL_get0_alpn_selected(channel.tls->native_handle(), &name, &size);
  return absl::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

}  // namespace

void Http1Connection::Start() {
  AwaitRequest();
  if (channel_->tls) Enter(Phase::kReceiving);
  Handshake();
}

void Http1Connection::Enter(Phase phase) {
  phase_ = phase;
  waiting_since_ = phase == Phase::kServing ? kNever : std::chrono::steady_clock::now();
}

void Http1Connection::Sweep(Instant now, CallBudget::Duration patience) {
  if (loop_.draining()) closing_since_ = std::min(closing_since_, now);
  if (phase_ == Phase::kServing) return;
  const ListenerOptions& options = loop_.listener().options;
  const bool is_busy = phase_ == Phase::kReceiving || phase_ == Phase::kSending;
  if (call_.memory.bytes() == 0)
    patience = phase_ == Phase::kIdle ? options.idle_timeout : options.request_timeout;
  if (now - waiting_since_ <= patience &&
      now - std::max(waiting_since_, closing_since_) <= (is_busy ? kLastRequest : kLastCall)) {
    return;
  }
  if (is_busy) ++loop_.listener().counts.timed_out;
  Close();
}

void Http1Connection::AwaitRequest() {
  call_.memory.Resize(0);
  parser_.emplace();
  parser_->header_limit(kMaxHeaderBytes);
  parser_->body_limit(kMaxMessageBytes);
  parsed_bytes_ = 0;
  request_.method = {};
  request_.headers.clear();
  keep_alive_ = false;
  Enter(Phase::kIdle);
}

void Http1Connection::Received(size_t /*bytes*/) {
  const absl::string_view in(static_cast<const char*>(channel_->in.data().data()),
                             channel_->in.size());
  if (phase_ == Phase::kIdle && !in.empty()) Enter(Phase::kReceiving);
  if (may_be_http2_ && (absl::StartsWith(in, kHttp2Greeting) || HasChosenHttp2(*channel_))) {
    return loop_.Replace(*this, std::make_shared<Http2Connection>(loop_, std::move(channel_)));
  }
  may_be_http2_ = may_be_http2_ && absl::StartsWith(kHttp2Greeting, in);
  may_be_http2_ || in.empty() ? Read() : Parse();
}

void Http1Connection::Parse() {
  boost::beast::flat_buffer& in = channel_->in;
  const bool had_header = parser_->is_header_done();
  ErrorCode error;
  while (in.size() > 0 && !parser_->is_done() && !error) {
    const size_t used = parser_->put(in.data(), error);
    in.consume(used);
    parsed_bytes_ += used;
    // Now, before trailers can join the headers.
    if (parser_->is_header_done() && request_.method.empty()) TakeHeader();
  }
  if (RefuseIfBad(error)) return;
  if (!parser_->is_done()) return parser_->is_header_done() && !had_header ? AwaitBody() : Read();
  request_.body = parser_->get().body();
  keep_alive_ = parser_->keep_alive();
  call_.arrived = waiting_since_;
  Enter(Phase::kServing);
  loop_.listener().router.Dispatch(*this);
  loop_.ScheduleTurn();
}

bool Http1Connection::RefuseIfBad(ErrorCode error) {
  const size_t unparsed = parser_->is_done() ? 0 : channel_->in.size();
  // The parser's own limit leaves out the framing of chunks, and trailers.
  const size_t framing = parsed_bytes_ - parser_->get().body().size() + unparsed;
  const size_t stated = parser_->is_header_done() ? parser_->content_length().value_or(0) : 0;
  const size_t wanted = std::max(framing + stated, parsed_bytes_ + unparsed);
  if (error == http::error::body_limit) {
    RejectLargeBody();
  } else if (error == http::error::header_limit || framing > kMaxHeaderBytes) {
    RejectLargeHeaders();
  } else if (error && error != http::error::need_more) {
    Reject(absl::InvalidArgumentError("this is not an HTTP/1.1 request: " + error.message()));
  } else if (parser_->is_header_done() && !parser_->chunked() &&
             request_.Header("Transfer-Encoding")) {
    Reject(absl::InvalidArgumentError("the only Transfer-Encoding that is understood is chunked"));
  } else if (wanted > call_.memory.bytes() &&
             !call_.memory.TryGrow(wanted - call_.memory.bytes())) {
    Reject(NoRoomForCallError());
  } else {
    return false;
  }
  return true;
}

void Http1Connection::AwaitBody() {
  if (loop_.listener().router.Admit(*this) == nullptr) return;
  if (!absl::EqualsIgnoreCase(request_.Header("Expect").value_or(""), "100-continue"))
    return Read();
  out_ = "HTTP/1.1 100 Continue\r\n\r\n";
  Write();
}

void Http1Connection::TakeHeader() {
  const auto& message = parser_->get();
  request_.method = View(message.method_string());
  request_.certificates = channel_->certificates;
  absl::string_view target = View(message.target());
  // A whole URL's host outranks the Host header.
  if (absl::StartsWithIgnoreCase(target, "http://") ||
      absl::StartsWithIgnoreCase(target, "https://")) {
    target.remove_prefix(target.find("//") + 2);
    const absl::string_view host = target.substr(0, target.find_first_of("/?"));
    request_.headers.push_back({"Host", host});
    target.remove_prefix(host.size());
  }
  SetTarget(target);
  if (request_.path.empty()) request_.path = "/";
  for (const auto& field : message) {
    request_.headers.push_back({View(field.name_string()), View(field.value())});
  }
}

void Http1Connection::Respond() {
  Enter(Phase::kSending);
  keep_alive_ = keep_alive_ && !ShouldClose(waiting_since_);
  absl::StrAppend(&out_, "HTTP/1.1 ", response_.status, " ",
                  View(http::obsolete_reason(http::int_to_status(response_.status))),
                  "\r\nDate: ", loop_.date(), "\r\nContent-Length: ", response_.body.size(),
                  "\r\nConnection: ", keep_alive_ ? "keep-alive" : "close", "\r\n", kCommonHeaders,
                  response_.headers, "\r\n");
  const std::string body = std::move(response_.body);
  if (request_.method != "HEAD") out_ += body;
  response_.headers.clear();
  parser_.reset();
  call_.memory.Resize(out_.size());
  Write();
}

void Http1Connection::Sent() {
  if (phase_ == Phase::kReceiving) return Read();
  const bool goes_on = keep_alive_;
  AwaitRequest();
  if (goes_on) return Received(0);
  Enter(Phase::kClosing);
  Linger();
}

}  // namespace sluice::beast
