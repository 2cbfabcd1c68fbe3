#ifndef SLUICE_SERVICE_HTTP_HTTP2_SESSION_H_
#define SLUICE_SERVICE_HTTP_HTTP2_SESSION_H_

#include <cstddef>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "service/http/http2_stream.h"
#include "service/http/router.h"
#include "service/http/stream_limit.h"

namespace sluice {

// The server's side of one HTTP/2 connection, on nghttp2. It is given bytes and gives bytes, and
// does no I/O. Not thread-safe.
class Http2Session {
 public:
  // The first two must outlive it, and so must `certificates`, which are the client's. `on_reply`
  // is called whenever a route has answered.
  Http2Session(HttpThread& thread, const Router& router, absl::string_view certificates,
               std::function<void()> on_reply);
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  // It must not be serving.
  ~Http2Session();

  // Takes bytes that arrived at `now`. No request is served until Dispatch, so one that is reset in
  // the meantime costs nothing more.
  void Receive(absl::string_view bytes, Instant now);
  void Dispatch();
  // Appends what is ready to be sent, or a good part of it.
  void Send(std::string& out);

  // Ends the streams that have waited for the peer for longer than `patience`.
  void Expire(Instant now, CallBudget::Duration patience);
  // Asks the peer to start no more streams. Those that were on their way are served, until it shows
  // that it has heard or StopAccepting is called.
  void BeginDrain();
  void StopAccepting();
  // Says that the peer has gone.
  void Abandon();

  // Whether a route has any of its requests; whether any is open; whether the connection should
  // close.
  bool is_serving() const { return serving_ > 0; }
  bool is_idle() const { return streams_.empty(); }
  bool is_over() const;
  // Whether Dispatch or Send has work, or it is over.
  bool has_more_to_do() const;

 private:
  friend class Http2Stream;
  struct Callbacks;

  void UpdateLimit(Instant now);
  void Enqueue(Http2Stream& stream);
  void NoteReply(Http2Stream& stream);
  void NoteClosed(Http2Stream& stream);
  void EraseIfDone(Http2Stream& stream);

  HttpThread& thread_;
  const Router& router_;
  const absl::string_view certificates_;
  const std::function<void()> on_reply_;
  nghttp2_session* session_ = nullptr;
  std::list<Http2Stream> streams_;
  std::vector<Http2Stream*> queue_;  // Those with news for Dispatch.
  Http2Stream* newest_ = nullptr;    // While its headers arrive.
  size_t serving_ = 0;
  StreamLimit limit_;
  bool is_limit_known_ = false;  // To the peer.
  Instant now_;
  bool is_draining_ = false;
  bool is_accepting_ = true;
  bool has_failed_ = false;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_HTTP2_SESSION_H_
