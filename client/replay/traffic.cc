#include "client/replay/traffic.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/replay/common_format.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice::replay {
namespace {

constexpr int kLinesAtOnce = 1024;
constexpr size_t kExamplesKept = 5;

void Skip(SkippedLines& skipped, const LineReader& lines, absl::string_view reason) {
  ++skipped.count;
  if (skipped.first.size() == kExamplesKept) return;
  skipped.first.push_back({lines.name(), lines.line_number(), std::string{reason}});
}

}  // namespace

Traffic::Traffic(std::vector<LineReader> logs, const JsonFields& fields)
    : json_only_(fields.any()), json_(fields) {
  for (LineReader& log : logs) {
    if (log.size() == 0) total_bytes_.reset();
    if (total_bytes_) *total_bytes_ += log.size();
    logs_.push_back({std::move(log)});
  }
}

std::vector<Traffic::Source>::iterator Traffic::Hindmost() {
  return std::min_element(logs_.begin(), logs_.end(),
                          [](const Source& a, const Source& b) { return a.newest < b.newest; });
}

absl::Status Traffic::Advance(Receiver receive) {
  const auto source = Hindmost();
  for (int i = 0; i < kLinesAtOnce; ++i) {
    const std::optional<absl::string_view> line = source->lines.Next();
    if (!line) {
      SLUICE_RETURN_IF_ERROR(source->lines.status());
      bytes_of_ended_logs_ += source->lines.size();
      logs_.erase(source);
      break;
    }
    Take(*source, *line);
  }
  report_.clients = clients_.size();
  Release(ended() ? kLatestTime + kSecond : Hindmost()->newest - kMaxLateness, receive);
  return absl::OkStatus();
}

absl::StatusOr<Entry> Traffic::Parse(absl::string_view line) {
  if (absl::StartsWith(line, "\xFF\xFE") || absl::StartsWith(line, "\xFE\xFF")) {
    return absl::InvalidArgumentError("it is UTF-16; convert the log to UTF-8");
  }
  // Servers escape it, so this is many lines that would otherwise count as one.
  if (absl::StrContains(line, '\r')) {
    return absl::InvalidArgumentError(
        "it has a carriage return inside; lines must end in LF or CRLF");
  }
  if (line.front() == '{') return json_.Parse(line, times_);
  if (json_only_) return absl::InvalidArgumentError("it is not JSON, as the field options need");
  return ParseCommonFormat(line, times_);
}

void Traffic::Take(Source& source, absl::string_view line) {
  ++report_.lines;
  if (line.size() > kMaxLineBytes) {
    return Skip(report_.unparsed, source.lines, "it is longer than " + FormatBytes(kMaxLineBytes));
  }
  line = absl::StripAsciiWhitespace(WithoutByteOrderMark(line));
  if (line.empty()) return;
  const absl::StatusOr<Entry> entry = Parse(line);
  if (!entry.ok()) return Skip(report_.unparsed, source.lines, entry.status().message());
  if (entry->client.empty() || entry->client.size() > kMaxClientBytes) {
    return Skip(report_.unparsed, source.lines,
                "its client is empty, or longer than " + FormatBytes(kMaxClientBytes));
  }
  if (const Micros lateness = source.newest - entry->time; lateness > kMaxLateness) {
    return Skip(report_.late, source.lines,
                absl::StrCat("it is ", FormatDuration(lateness), " older than a line before it"));
  }
  source.newest = std::max(source.newest, entry->time);
  held_by_second_[entry->time / kSecond].push_back(
      {entry->time, entry->cost, clients_.NumberOf(entry->client)});
}

void Traffic::Release(Micros before, Receiver receive) {
  const auto earlier = [](const Visit& a, const Visit& b) { return a.time < b.time; };
  while (!held_by_second_.empty() && held_by_second_.begin()->first < before / kSecond) {
    std::vector<Visit>& second = held_by_second_.begin()->second;
    if (!std::is_sorted(second.begin(), second.end(), earlier)) {
      std::stable_sort(second.begin(), second.end(), earlier);
    }
    if (report_.requests == 0) report_.first_time = second.front().time;
    report_.last_time = second.back().time;
    report_.requests += static_cast<int64_t>(second.size());
    receive(second);
    held_by_second_.erase(held_by_second_.begin());
  }
}

Progress Traffic::progress() const {
  Progress progress{report_.lines, bytes_of_ended_logs_, total_bytes_};
  for (const Source& source : logs_) progress.bytes_read += source.lines.bytes_read();
  return progress;
}

}  // namespace sluice::replay
