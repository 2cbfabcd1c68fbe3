// Loads any gRPC server with unary calls. A gRPC library is slower than some of these servers, so
// this writes HTTP/2's frames itself. It prints what became of the calls, as JSON.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "tests/support/http2_frames.h"

namespace sluice::testing::http2 {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kNameMark = "user0000000000";

struct Plan {
  uint16_t port = 0;
  std::string path;
  std::string message;   // kNameMark in it becomes a client's name.
  std::string expected;  // Every reply's message must hold it.
  size_t connections = 8;
  size_t in_flight = 32;
  uint64_t clients = 1'000'000;
  double seconds = 1;
  double rate = 0;
  int deadline_ms = 0;
};

struct Outcomes {
  int64_t answered = 0;  // In time, and as expected.
  int64_t failed = 0;
  int64_t late = 0;
  int64_t unsent = 0;  // No stream was free.
};

class Caller {
 public:
  Caller(const Plan& plan, Outcomes& outcomes, uint64_t seed)
      : plan_(plan),
        outcomes_(outcomes),
        random_(seed),
        most_open_(plan.in_flight),
        body_(GrpcBody(plan.message)),
        name_end_(body_.find(kNameMark) + kNameMark.size()) {
    const sockaddr_in address = {AF_INET, htons(plan.port), {htonl(INADDR_LOOPBACK)}, {}};
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw std::runtime_error("cannot connect");
    }
    Fields fields = GrpcFields(plan.path);
    if (plan.deadline_ms > 0)
      fields.emplace_back("grpc-timeout", std::to_string(plan.deadline_ms) + "m");
    headers_ = Spelled(fields);
    later_headers_ = Repeated(fields);
  }

  ~Caller() { close(socket_); }

  int socket() const { return socket_; }

  bool TryCall(Clock::time_point now) {
    if (open_ >= most_open_ || window_ < std::ssize(body_)) return false;
    uint64_t name = random_() % plan_.clients;
    for (size_t i = 1; i <= 10; ++i, name /= 10)
      body_[name_end_ - i] = static_cast<char>('0' + name % 10);
    const auto stream = static_cast<uint32_t>(oldest_ + 2 * calls_.size());
    Append({kHeaders, kEndHeaders, stream, stream == 1 ? headers_ : later_headers_}, out_);
    Append({kData, kEndStream, stream, body_}, out_);
    window_ -= std::ssize(body_);
    calls_.push_back({now});
    ++open_;
    return true;
  }

  // Resets the calls that are past their deadline, as Envoy does, and writes.
  void Flush(Clock::time_point now) {
    const std::chrono::milliseconds patience(plan_.deadline_ms);
    for (; !calls_.empty(); calls_.pop_front(), oldest_ += 2) {
      if (calls_.front().is_over) continue;
      if (plan_.deadline_ms == 0 || now - calls_.front().began <= patience) break;
      Append({kReset, 0, oldest_, BigEndian(kCancel)}, out_);
      End(calls_.front(), outcomes_.late);
    }
    if (out_.empty()) return;
    out_.erase(0, std::max<ssize_t>(
                      0, send(socket_, out_.data(), out_.size(), MSG_DONTWAIT | MSG_NOSIGNAL)));
  }

  // Returns false if the server has hung up.
  bool Read() {
    static std::array<char, 1 << 18> buffer;
    const ssize_t count = recv(socket_, buffer.data(), buffer.size(), 0);
    if (count <= 0) {
      outcomes_.failed += static_cast<int64_t>(open_);
      return false;
    }
    in_.append(buffer.data(), count);
    std::string_view rest = in_;
    while (const std::optional<Frame> frame = TakeFrame(rest)) {
      frame->stream == 0 ? OnConnectionFrame(*frame) : OnStreamFrame(*frame);
    }
    in_.erase(0, in_.size() - rest.size());
    return true;
  }

 private:
  struct Call {
    Clock::time_point began;
    bool is_as_expected = false;
    bool is_over = false;
  };

  void OnConnectionFrame(const Frame& frame) {
    if (frame.type == kWindowUpdate) window_ += NumberOf(frame.payload);
    if ((frame.type != kSettings && frame.type != kPing) || (frame.flags & kAck) != 0) return;
    Append({frame.type, kAck, 0, frame.type == kPing ? frame.payload : ""}, out_);
    for (size_t at = 0; frame.type == kSettings && at < frame.payload.size(); at += 6) {
      if (NumberOf(frame.payload.substr(at, 2)) != kMaxStreams) continue;
      most_open_ = std::min<size_t>(plan_.in_flight, NumberOf(frame.payload.substr(at + 2, 4)));
    }
  }

  void OnStreamFrame(const Frame& frame) {
    if (frame.stream < oldest_) return;
    Call& call = calls_.at((frame.stream - oldest_) / 2);
    if (frame.type == kData)
      call.is_as_expected |= frame.payload.find(plan_.expected) != std::string_view::npos;
    const bool ends =
        frame.type == kReset || (frame.type == kHeaders && (frame.flags & kEndStream) != 0);
    if (ends && !call.is_over)
      End(call, call.is_as_expected ? outcomes_.answered : outcomes_.failed);
  }

  void End(Call& call, int64_t& count) {
    call.is_over = true;
    --open_;
    ++count;
  }

  const Plan& plan_;
  Outcomes& outcomes_;
  std::mt19937_64 random_;
  const int socket_ = ::socket(AF_INET, SOCK_STREAM, 0);
  size_t most_open_;
  size_t open_ = 0;
  int64_t window_ = 65'535;
  uint32_t oldest_ = 1;
  std::deque<Call> calls_;
  std::string headers_;
  std::string later_headers_;
  std::string body_;
  const size_t name_end_;
  std::string in_;
  std::string out_ = Greeting();
};

Outcomes Load(const Plan& plan) {
  Outcomes outcomes;
  std::vector<std::optional<Caller>> callers(plan.connections);
  const int poller = epoll_create1(0);
  const auto fill = [&](Caller& caller, Clock::time_point now) {
    while (plan.rate == 0 && caller.TryCall(now)) {
    }
    caller.Flush(now);
  };
  std::random_device seeds;
  const auto connect = [&](std::optional<Caller>& caller) {
    epoll_event event = {EPOLLIN, {&caller}};
    epoll_ctl(poller, EPOLL_CTL_ADD, caller.emplace(plan, outcomes, seeds()).socket(), &event);
  };
  for (auto& caller : callers) connect(caller);
  const Clock::time_point start = Clock::now();
  for (auto& caller : callers) fill(*caller, start);
  std::vector<epoll_event> events(plan.connections);
  for (int64_t offered = 0;;) {
    const int ready =
        epoll_wait(poller, events.data(), static_cast<int>(events.size()), /*timeout=*/1);
    const Clock::time_point now = Clock::now();
    const double seconds = std::chrono::duration<double>(now - start).count();
    if (seconds >= plan.seconds) return outcomes;
    for (int i = 0; i < ready; ++i) {
      auto& caller = *static_cast<std::optional<Caller>*>(events[i].data.ptr);
      if (!caller->Read()) connect(caller);
      fill(*caller, now);
    }
    if (plan.rate == 0) continue;
    for (; offered < static_cast<int64_t>(plan.rate * seconds); ++offered) {
      outcomes.unsent += callers[offered % callers.size()]->TryCall(now) ? 0 : 1;
    }
    for (auto& caller : callers) caller->Flush(now);
  }
}

int Main(int argc, char** argv) {
  Plan plan;
  CLI::App app("Loads a gRPC server on 127.0.0.1 with unary calls.");
  app.add_option("--port", plan.port)->required();
  app.add_option("--path", plan.path)->required();
  app.add_option("--message", plan.message, "In hex, with user0000000000 for the client's name")
      ->required();
  app.add_option("--expected", plan.expected, "In hex, what each reply must hold")->required();
  app.add_option("--connections", plan.connections);
  app.add_option("--in-flight", plan.in_flight, "The most calls under way on each");
  app.add_option("--clients", plan.clients, "How many names to draw from");
  app.add_option("--seconds", plan.seconds);
  app.add_option("--rate", plan.rate,
                 "Calls to offer each second, whether or not they are answered");
  app.add_option("--deadline-ms", plan.deadline_ms);
  CLI11_PARSE(app, argc, argv);
  plan.message = absl::HexStringToBytes(plan.message);
  plan.expected = absl::HexStringToBytes(plan.expected);
  if (plan.message.find(kNameMark) == std::string::npos)
    throw std::runtime_error("the message has no name");
  const Outcomes outcomes = Load(plan);
  std::cout << nlohmann::json{{"answered", outcomes.answered},
                              {"failed", outcomes.failed},
                              {"late", outcomes.late},
                              {"unsent", outcomes.unsent}}
            << '\n';
  return 0;
}

}  // namespace
}  // namespace sluice::testing::http2

int main(int argc, char** argv) try {
  return sluice::testing::http2::Main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "unary_load: " << error.what() << '\n';
  return 1;
}
