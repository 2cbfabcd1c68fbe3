// Prints docs/images/algorithms.svg: one bursty client under each algorithm, as the engine decides
// it.

#include <algorithm>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/limiter/limiter.h"
#include "core/store/memory/memory_store.h"

namespace sluice {
namespace {

constexpr int kLimit = 10;
constexpr Micros kWindow = 10 * kSecond;
constexpr Micros kEnd = 60 * kSecond;
constexpr Micros kStep = 50 * kMillisecond;

// In pixels.
constexpr int kWidth = 880;
constexpr int kLeft = 40;
constexpr int kPlotWidth = 816;
constexpr int kTop = 48;
constexpr int kRowHeight = 116;
constexpr int kRequestHeight = 5;

constexpr char kHeader[] =
    R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%d" role="img">
<title>One bursty client under four rate-limiting algorithms</title>
<style>
text { font: 13px system-ui, sans-serif; fill: #57606a }
.name { font-size: 15px; font-weight: 600; fill: #1f2328 }
.end { text-anchor: end }
.middle { text-anchor: middle }
.grid { stroke: #d8dee4 }
.room { fill: #0969da; fill-opacity: 0.13 }
.accepted { stroke: #0969da; stroke-width: 2 }
.refused { stroke: #d1600a; stroke-width: 2 }
</style>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="40" y="26">Each is set to 10 requests per 10 s</text>
<path class="room" d="M546 15h18v13h-18z"/><text x="570" y="26">room left</text>
<path class="accepted" d="M672 15v13"/><text x="680" y="26">accepted</text>
<path class="refused" d="M784 18v7"/><text x="792" y="26">refused</text>
)";

// One request, then 5 a second across the end of the first window, and later 2 a second.
bool ClientSendsAt(Micros time) {
  if (time >= 8 * kSecond && time < 13 * kSecond) return time % (kSecond / 5) == 0;
  if (time >= 26 * kSecond && time < 54 * kSecond) return time % (kSecond / 2) == 0;
  return time == 0;
}

struct History {
  std::vector<Micros> accepted;
  std::vector<Micros> refused;
  std::vector<int64_t> room;  // After each step.
};

History Run(AlgorithmKind algorithm) {
  const int64_t burst = algorithm == AlgorithmKind::kTokenBucket ? kLimit : 0;
  const PolicySpec policy = {kDefaultPolicy, {{"limit", {algorithm, kLimit, kWindow, burst}}}};
  Limiter limiter(PolicySet::Create({policy}).value(),
                  std::make_unique<MemoryStore>(MemoryOptions()));
  History history;
  for (Micros time = 0; time < kEnd; time += kStep) {
    const bool sends = ClientSendsAt(time);
    Batch batch;
    batch.Add(sends ? Action::kAllow : Action::kPeek).time = time;
    batch.AddCharge({.client = "client"});
    limiter.DecideAndWait(batch);
    if (sends) (batch.decision().allowed ? history.accepted : history.refused).push_back(time);
    history.room.push_back(batch.decision().remaining);
  }
  return history;
}

int64_t MostInAnyWindow(const std::vector<Micros>& times) {
  int64_t most = 0;
  for (auto first = times.begin(); first != times.end(); ++first) {
    most = std::max<int64_t>(most, std::lower_bound(first, times.end(), *first + kWindow) - first);
  }
  return most;
}

double X(Micros time) { return kLeft + static_cast<double>(time * kPlotWidth) / kEnd; }

void DrawTicks(const char* style, const std::vector<Micros>& times, int top, int height) {
  std::string path;
  for (const Micros time : times) absl::StrAppendFormat(&path, "M%.1f %dv%d", X(time), top, height);
  std::cout << absl::StreamFormat("<path class=\"%s\" d=\"%s\"/>\n", style, path);
}

void DrawRoom(const std::vector<int64_t>& room, int floor) {
  std::string path = absl::StrFormat("M%d %d", kLeft, floor);
  for (size_t i = 0; i < room.size(); ++i) {
    if (i > 0 && room[i] == room[i - 1]) continue;
    absl::StrAppendFormat(&path, "H%.1fV%d", X(static_cast<Micros>(i) * kStep),
                          floor - room[i] * kRequestHeight);
  }
  std::cout << absl::StreamFormat("<path class=\"room\" d=\"%sH%.1fV%dz\"/>\n", path, X(kEnd),
                                  floor);
}

void DrawText(const char* style, double x, int64_t y, absl::string_view text) {
  std::cout << absl::StreamFormat("<text class=\"%s\" x=\"%.0f\" y=\"%d\">%s</text>\n", style, x, y,
                                  text);
}

void DrawRow(const AlgorithmEntry& algorithm, const std::vector<Micros>& grid, int top) {
  const History history = Run(algorithm.kind);
  const int ceiling = top + 28;
  const int floor = ceiling + kLimit * kRequestHeight;
  DrawText("name", kLeft, top + 18, algorithm.name);
  DrawText(
      "end", X(kEnd), top + 18,
      absl::StrFormat("%d of %d accepted, %d of them in the busiest 10 s", history.accepted.size(),
                      history.accepted.size() + history.refused.size(),
                      MostInAnyWindow(history.accepted)));
  DrawText("end", kLeft - 8, ceiling + 8, "10");
  DrawText("end", kLeft - 8, floor, "0");
  DrawTicks("grid", grid, ceiling, floor - ceiling);
  DrawRoom(history.room, floor);
  DrawTicks("accepted", history.accepted, floor + 3, 13);
  DrawTicks("refused", history.refused, floor + 19, 7);
}

void DrawFigure() {
  std::vector<Micros> grid;
  for (Micros time = 0; time <= kEnd; time += kWindow) grid.push_back(time);
  const int height = kTop + static_cast<int>(Algorithms().size()) * kRowHeight + 24;
  std::cout << absl::StreamFormat(kHeader, kWidth, height, kWidth);
  int top = kTop;
  for (const AlgorithmEntry* algorithm : Algorithms()) {
    DrawRow(*algorithm, grid, top);
    top += kRowHeight;
  }
  for (const Micros time : grid) {
    DrawText("middle", X(time), top + 8, absl::StrFormat("%d s", time / kSecond));
  }
  std::cout << "</svg>\n";
}

}  // namespace
}  // namespace sluice

int main() { sluice::DrawFigure(); }
