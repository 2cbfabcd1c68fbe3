#include "service/http/http2_session.h"

#include <memory>
#include <string>

#include "absl/strings/str_split.h"
#include "tests/fuzz/targets/fuzzed_server.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/http2_frames.h"

namespace sluice::testing {

bool FuzzHttp2Session(absl::string_view input) {
  if (input.empty()) return false;
  const auto server = std::make_unique<FuzzedServer>(input[0]);
  std::string sent;
  {
    Http2Session session(*server, server->router, "", [] {});
    Instant now = std::chrono::steady_clock::now();
    session.Receive(http2::Greeting(), now);
    for (const absl::string_view turn :
         absl::StrSplit(input.substr(1), kFuzzSeparator, absl::SkipEmpty())) {
      const auto happens = [&](int bit) { return (turn[0] >> bit & 1) != 0; };
      session.Receive(turn.substr(1), now);
      if (happens(0)) session.Dispatch();
      if (happens(1)) server->gatherer().Flush();
      std::string out;
      if (happens(2)) session.Send(out);
      sent += out;
      if (happens(3)) session.Expire(now += kRequestTimeout, kRequestTimeout / 2);
      if (happens(4)) session.BeginDrain();
      if (happens(5) && happens(4)) session.StopAccepting();
      if (happens(6) && happens(7)) session.Abandon();
    }
    session.Abandon();
    session.Dispatch();
    server->gatherer().Flush();
    Require(session.is_idle() && !session.is_serving(), "a stream was left behind");
  }
  server->Finish();
  std::string_view frames = sent;
  while (http2::TakeFrame(frames)) {
  }
  Require(frames.empty(), "half a frame was sent");
  return server->handler.GetStatus().policies(0).allowed() > 0;
}

}  // namespace sluice::testing
