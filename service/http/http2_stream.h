#ifndef SLUICE_SERVICE_HTTP_HTTP2_STREAM_H_
#define SLUICE_SERVICE_HTTP_HTTP2_STREAM_H_

#include <nghttp2/nghttp2.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <string>

#include "absl/container/inlined_vector.h"
#include "service/http/exchange.h"

namespace sluice {

class Http2Session;

// One request of an Http2Session, from its first header until it is both answered and closed.
class Http2Stream final : public HttpExchange {
 public:
  Http2Stream(Http2Session& session, int32_t id);
  Http2Stream(const Http2Stream&) = delete;
  Http2Stream& operator=(const Http2Stream&) = delete;
  ~Http2Stream();

  void AddRequestHeader(nghttp2_rcbuf* name, nghttp2_rcbuf* value);
  void EndHeaders();
  void AddData(absl::string_view bytes);
  // Serves the request if it is whole, and refuses it as soon as that is sure to come.
  void Dispatch();
  void Respond() override;

 private:
  friend class Http2Session;

  enum class Phase : uint8_t { kReceiving, kServing, kAnswered };
  enum class Fault : uint8_t {
    kNone,
    kLargeHeaders,
    kLargeBody,
    kNoRoom,
    kCompressed,
    kBadTimeout,
    kSlow
  };

  static ssize_t ReadBody(nghttp2_session* session, int32_t id, uint8_t* buffer, size_t room,
                          uint32_t* flags, nghttp2_data_source* source, void* unused);

  bool waits_for_peer() const {
    return !is_closed_ &&
           (phase_ == Phase::kAnswered || (phase_ == Phase::kReceiving && !is_whole_));
  }
  void NoteFault(Fault fault);
  void RejectFault();
  void BeginServing();
  void SubmitGrpcReply();
  void SubmitHttpReply();

  Http2Session& session_;
  const int32_t id_;
  std::list<Http2Stream>::iterator place_;
  Phase phase_ = Phase::kReceiving;
  Fault fault_ = Fault::kNone;
  bool is_whole_ = false;
  bool is_admitted_ = false;
  bool is_queued_ = false;
  bool is_closed_ = false;
  // For the peer. A reply is nearly always gone at once, so its wait is timed from the first
  // Expire.
  Instant waiting_since_;

  size_t header_bytes_ = 0;
  absl::InlinedVector<nghttp2_rcbuf*, 16> held_;  // What the request's strings point into.
  std::string body_;
  size_t sent_bytes_ = 0;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_HTTP2_STREAM_H_
