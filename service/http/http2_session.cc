#include "service/http/http2_session.h"

#include <algorithm>
#include <cassert>
#include <iterator>
#include <utility>

namespace sluice {
namespace {

// Windows only pace a sender. What it may make the server hold is the call budget's affair.
constexpr int32_t kStreamWindowBytes = 256 << 10;
constexpr int32_t kConnectionWindowBytes = 8 << 20;
constexpr size_t kSendBytes = size_t{64} << 10;
// Envoy resets each call that times out, so after a pause it honestly resets all that it has made.
// A reset call costs less than an answered one.
constexpr uint64_t kResetsPerSecond = 500'000;

}  // namespace

struct Http2Session::Callbacks {
  static Http2Session& Of(void* session) { return *static_cast<Http2Session*>(session); }
  static Http2Stream* StreamOf(nghttp2_session* session, int32_t id) {
    return static_cast<Http2Stream*>(nghttp2_session_get_stream_user_data(session, id));
  }

  static int OnBeginHeaders(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    Http2Session& owner = Of(self);
    owner.newest_ = nullptr;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;  // Trailers mean nothing here.
    // The GOAWAY that disowns this stream may not have been sent yet.
    if (!owner.is_accepting_) return 0;
    const auto place = owner.streams_.emplace(owner.streams_.end(), owner, frame->hd.stream_id);
    place->place_ = place;
    owner.limit_.NoteCall();
    owner.newest_ = &*place;
    return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, owner.newest_);
  }

  static int OnHeader(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                      nghttp2_rcbuf* name, nghttp2_rcbuf* value, uint8_t /*flags*/, void* self) {
    Http2Stream* stream = Of(self).newest_;
    if (stream != nullptr && stream->phase_ == Http2Stream::Phase::kReceiving)
      stream->AddRequestHeader(name, value);
    return 0;
  }

  static int OnData(nghttp2_session* session, uint8_t /*flags*/, int32_t id, const uint8_t* data,
                    size_t size, void* self) {
    if (Http2Stream* stream = StreamOf(session, id)) {
      stream->AddData({reinterpret_cast<const char*>(data), size});
      Of(self).Enqueue(*stream);
    }
    return 0;
  }

  static int OnFrameReceived(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    const nghttp2_frame_hd& head = frame->hd;
    Http2Session& owner = Of(self);
    if (head.type == NGHTTP2_PING && (head.flags & NGHTTP2_FLAG_ACK) != 0 && owner.is_draining_) {
      owner.StopAccepting();
    }
    if (head.type == NGHTTP2_SETTINGS && (head.flags & NGHTTP2_FLAG_ACK) != 0) {
      owner.is_limit_known_ = true;
      owner.limit_.Restart();
    }
    Http2Stream* stream = StreamOf(session, head.stream_id);
    // A call that waits for the store says nothing of how busy the server is.
    if (head.type == NGHTTP2_RST_STREAM &&
        (stream == nullptr || stream->phase_ != Http2Stream::Phase::kServing)) {
      owner.limit_.NoteReset();
    }
    if (stream == nullptr || (head.type != NGHTTP2_HEADERS && head.type != NGHTTP2_DATA)) return 0;
    if (std::exchange(owner.newest_, nullptr) == stream &&
        stream->phase_ == Http2Stream::Phase::kReceiving) {
      stream->EndHeaders();
    }
    stream->is_whole_ = (head.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    owner.Enqueue(*stream);
    return 0;
  }

  // The answer to a ping that follows the notice of a drain shows that the peer has had the notice.
  // A gRPC call that was answered early is told that the rest of it is not wanted. Other requests
  // may run to their end, as curl would take that for a failure and drop the answer.
  static int OnFrameSent(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type == NGHTTP2_GOAWAY && Of(self).is_draining_ && Of(self).is_accepting_) {
      nghttp2_submit_ping(session, NGHTTP2_FLAG_NONE, nullptr);
    }
    if ((head.type == NGHTTP2_HEADERS || head.type == NGHTTP2_DATA) &&
        (head.flags & NGHTTP2_FLAG_END_STREAM) != 0 &&
        nghttp2_session_get_stream_remote_close(session, head.stream_id) == 0 &&
        StreamOf(session, head.stream_id) != nullptr &&
        StreamOf(session, head.stream_id)->request_.is_grpc) {
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, head.stream_id, NGHTTP2_NO_ERROR);
    }
    return 0;
  }

  static int OnStreamClosed(nghttp2_session* session, int32_t id, uint32_t /*error*/, void* self) {
    Http2Stream* stream = StreamOf(session, id);
    if (stream == nullptr) return 0;
    nghttp2_session_set_stream_user_data(session, id, nullptr);
    Of(self).NoteClosed(*stream);
    return 0;
  }

  static nghttp2_session* NewSession(Http2Session& owner) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, OnBeginHeaders);
    nghttp2_session_callbacks_set_on_header_callback2(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrameReceived);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, OnFrameSent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnStreamClosed);
    nghttp2_option* options = nullptr;
    nghttp2_option_new(&options);
    nghttp2_option_set_stream_reset_rate_limit(options, kResetsPerSecond, kResetsPerSecond);
    nghttp2_session* session = nullptr;
    nghttp2_session_server_new2(&session, callbacks, &owner, options);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return session;
  }
};

Http2Session::Http2Session(HttpThread& thread, const Router& router, absl::string_view certificates,
                           std::function<void()> on_reply)
    : thread_(thread),
      router_(router),
      certificates_(certificates),
      on_reply_(std::move(on_reply)),
      session_(Callbacks::NewSession(*this)) {
  const nghttp2_settings_entry settings[] = {
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, limit_.value()},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindowBytes},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kMaxHeaderBytes},
  };
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings, std::size(settings));
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kConnectionWindowBytes);
}

Http2Session::~Http2Session() {
  assert(!is_serving());
  streams_.clear();  // They hold buffers of the session's.
  nghttp2_session_del(session_);
}

void Http2Session::Receive(absl::string_view bytes, Instant now) {
  now_ = now;
  has_failed_ = has_failed_ ||
                nghttp2_session_mem_recv(session_, reinterpret_cast<const uint8_t*>(bytes.data()),
                                         bytes.size()) < 0;
}

void Http2Session::Enqueue(Http2Stream& stream) {
  if (!std::exchange(stream.is_queued_, true)) queue_.push_back(&stream);
}

void Http2Session::Dispatch() {
  for (Http2Stream* stream : queue_) {
    if (!stream->is_closed_) stream->Dispatch();
    stream->is_queued_ = false;
    EraseIfDone(*stream);
  }
  queue_.clear();
  UpdateLimit(now_);
}

void Http2Session::UpdateLimit(Instant now) {
  if (!is_limit_known_ || !limit_.Update(now)) return;
  is_limit_known_ = false;
  const nghttp2_settings_entry setting = {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, limit_.value()};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &setting, 1);
}

void Http2Session::Send(std::string& out) {
  while (out.size() < kSendBytes && !has_failed_) {
    const uint8_t* bytes = nullptr;
    const ssize_t count = nghttp2_session_mem_send(session_, &bytes);
    has_failed_ = count < 0;
    if (count <= 0) return;
    out.append(reinterpret_cast<const char*>(bytes), count);
  }
}

void Http2Session::Expire(Instant now, CallBudget::Duration patience) {
  for (Http2Stream& stream : streams_) {
    if (!stream.waits_for_peer()) continue;
    stream.waiting_since_ = std::min(stream.waiting_since_, now);
    if (now - stream.waiting_since_ <= patience) continue;
    stream.waiting_since_ = now;
    if (stream.phase_ == Http2Stream::Phase::kReceiving) {
      stream.NoteFault(Http2Stream::Fault::kSlow);
      Enqueue(stream);
    } else {
      stream.call_.metrics().CountRejection(absl::DeadlineExceededError(""));
      nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, stream.id_, NGHTTP2_CANCEL);
    }
  }
}

void Http2Session::BeginDrain() {
  if (std::exchange(is_draining_, true)) return;
  nghttp2_submit_shutdown_notice(session_);
}

void Http2Session::StopAccepting() {
  if (!std::exchange(is_accepting_, false)) return;
  nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(session_), NGHTTP2_NO_ERROR,
                        nullptr, 0);
}

void Http2Session::Abandon() {
  has_failed_ = true;
  for (auto next = streams_.begin(); next != streams_.end();) NoteClosed(*next++);
}

bool Http2Session::is_over() const {
  return has_failed_ ||
         (nghttp2_session_want_read(session_) == 0 && nghttp2_session_want_write(session_) == 0);
}

bool Http2Session::has_more_to_do() const {
  return !queue_.empty() || nghttp2_session_want_write(session_) != 0 || is_over();
}

void Http2Session::NoteReply(Http2Stream& stream) {
  --serving_;
  EraseIfDone(stream);
  on_reply_();
}

void Http2Session::NoteClosed(Http2Stream& stream) {
  if (std::exchange(stream.is_closed_, true)) return;
  if (newest_ == &stream) newest_ = nullptr;
  if (stream.phase_ == Http2Stream::Phase::kServing) stream.call_.Cancel();
  if (stream.phase_ == Http2Stream::Phase::kReceiving)
    stream.call_.metrics().CountRejection(absl::CancelledError());
  // A flood of resets must not pile up until the next Dispatch. It is nearly always the newest.
  if (stream.is_queued_ && stream.phase_ == Http2Stream::Phase::kReceiving) {
    queue_.erase(std::prev(std::find(queue_.rbegin(), queue_.rend(), &stream).base()));
    stream.is_queued_ = false;
  }
  EraseIfDone(stream);
}

void Http2Session::EraseIfDone(Http2Stream& stream) {
  if (stream.is_closed_ && !stream.is_queued_ && stream.phase_ != Http2Stream::Phase::kServing) {
    streams_.erase(stream.place_);
  }
}

}  // namespace sluice
