#ifndef SLUICE_TESTS_SUPPORT_HTTP2_CLIENT_H_
#define SLUICE_TESTS_SUPPORT_HTTP2_CLIENT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/support/http2_frames.h"
#include "tests/support/http_client.h"

struct nghttp2_hd_inflater;

namespace sluice::testing {

// An HTTP/2 connection on which a test sends exactly the frames that it chooses.
class Http2Client {
 public:
  struct Reply {
    std::map<std::string, std::string> fields;  // Headers and trailers.
    int header_blocks = 0;
    std::string body;
    bool is_over = false;
    bool was_reset = false;
  };

  // `window` is the room that it gives each reply.
  explicit Http2Client(const std::string& address, uint32_t window = 1 << 30);
  ~Http2Client();

  // These two give bytes to send. Headers starts the next stream, and Data adds to the latest.
  std::string Headers(const http2::Fields& fields, bool ends = false);
  std::string Data(std::string_view body, bool ends = true) const;
  std::string Call(const std::string& path, const std::string& message,
                   const http2::Fields& more = {});
  uint32_t latest_stream() const { return next_stream_ - 2; }
  void Send(const std::string& bytes) const { connection_.Send(bytes); }

  // These read until a condition holds. They return false, or what there is, if the connection
  // closes.
  bool ReadUntil(const std::function<bool()>& condition);
  Reply Await(uint32_t stream);
  // Until the server has dealt with all that was sent before.
  bool Ping();

  std::map<uint32_t, Reply> replies;
  std::vector<uint32_t> last_streams;  // Of each GOAWAY.
  int pings_received = 0;

 private:
  void Handle(const http2::Frame& frame);

  HttpConnection connection_;
  nghttp2_hd_inflater* inflater_ = nullptr;
  std::string received_;
  uint32_t next_stream_ = 1;
  int pings_answered_ = 0;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_HTTP2_CLIENT_H_
