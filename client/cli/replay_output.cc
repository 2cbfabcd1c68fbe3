#include "client/cli/replay_output.h"

#include <algorithm>
#include <iostream>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "client/replay/replay.h"
#include "core/base/text.h"

namespace sluice::cli {
namespace {

constexpr size_t kClientsPrinted = 5;

std::string Rfc3339(Micros time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", absl::FromUnixMicros(time), absl::UTCTimeZone());
}

std::string CountAndShare(int64_t part, int64_t whole) {
  if (part == 0) return "0";
  const double percent = 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  return absl::StrFormat("%s (%s%.2f%%)", FormatCount(part), percent < 0.01 ? "<" : "",
                         std::max(percent, 0.01));
}

// Prints nothing if there is only the heading.
void PrintSection(const std::vector<Row>& rows) {
  if (rows.size() == 1) return;
  std::cout << '\n';
  PrintTable(rows);
}

Json SkippedJson(const replay::SkippedLines& skipped) {
  Json json = {{"count", skipped.count}, {"first", Json::array()}};
  for (const auto& example : skipped.first) {
    json["first"].push_back(
        {{"file", example.file}, {"line", example.line}, {"reason", example.reason}});
  }
  return json;
}

Json LogJson(const replay::LogReport& log) {
  return {{"lines", log.lines},
          {"requests", log.requests},
          {"clients", log.clients},
          {"first_time", Rfc3339(log.first_time)},
          {"last_time", Rfc3339(log.last_time)},
          {"unparsed", SkippedJson(log.unparsed)},
          {"late", SkippedJson(log.late)}};
}

Json PolicyJson(const replay::PolicyReport& policy) {
  Json json = {{"allowed", policy.allowed},
               {"refused", policy.refused},
               {"invalid", policy.invalid},
               {"clients", policy.clients},
               {"clients_refused", policy.clients_refused},
               {"peak_memory_bytes", policy.peak_memory_bytes},
               {"limits", Json::object()},
               {"most_refused", Json::array()}};
  if (policy.invalid > 0) json["first_error"] = policy.first_error;
  for (const replay::LimitReport& limit : policy.limits) {
    Json& entry = json["limits"][limit.name];
    entry = {
        {"description", limit.description}, {"shadow", limit.shadow}, {"refused", limit.refused}};
    if (!limit.burst) continue;
    entry["smallest_burst"] = {{"for_all", limit.burst->for_all},
                               {"for_99_percent", limit.burst->for_99_percent}};
  }
  for (const replay::ClientReport& client : policy.most_refused) {
    json["most_refused"].push_back(
        {{"client", client.name}, {"allowed", client.allowed}, {"refused", client.refused}});
  }
  return json;
}

Json TimelineJson(const replay::Timeline& timeline) {
  Json json = {{"start", Rfc3339(timeline.start)}, {"step_seconds", timeline.step / kSecond}};
  for (const replay::Timeline::Step& step : timeline.steps) {
    json["allowed"].push_back(step.allowed);
    json["refused"].push_back(step.refused);
  }
  return json;
}

void WarnOfSkipped(const replay::SkippedLines& skipped, const char* why) {
  if (skipped.count == 0) return;
  std::cerr << "sluice: lines left out as " << why << ": " << FormatCount(skipped.count) << '\n';
  for (const auto& example : skipped.first) {
    std::cerr << "  " << Printable(example.file) << ':' << example.line << ": " << example.reason
              << '\n';
  }
}

}  // namespace

void PrintReplay(const replay::Report& report) {
  const replay::LogReport& log = report.log;
  PrintTable({{"Requests", FormatCount(log.requests)},
              {"Clients", FormatCount(log.clients)},
              {"Time", absl::StrCat(Rfc3339(log.first_time), " to ", Rfc3339(log.last_time))}});

  std::vector<Row> totals = {{"POLICY", "ALLOWED", "REFUSED", "CLIENTS REFUSED", "PEAK MEMORY"}};
  std::vector<Row> limits = {{"POLICY", "LIMIT", "REFUSED", "RULE"}};
  std::vector<Row> bursts = {{"POLICY", "BUCKET", "BURST FOR ALL", "FOR 99% OF CLIENTS"}};
  std::vector<Row> clients = {{"POLICY", "MOST REFUSED", "ALLOWED", "REFUSED"}};
  for (const replay::PolicyReport& policy : report.policies) {
    totals.push_back({policy.name, FormatCount(policy.allowed),
                      CountAndShare(policy.refused, policy.allowed + policy.refused),
                      CountAndShare(policy.clients_refused, policy.clients),
                      FormatBytes(policy.peak_memory_bytes)});
    for (const replay::LimitReport& limit : policy.limits) {
      limits.push_back({policy.name, limit.name, FormatCount(limit.refused), limit.description});
      if (!limit.burst) continue;
      bursts.push_back({policy.name, limit.name, FormatCount(limit.burst->for_all),
                        FormatCount(limit.burst->for_99_percent)});
    }
    for (size_t i = 0; i < std::min(kClientsPrinted, policy.most_refused.size()); ++i) {
      const replay::ClientReport& client = policy.most_refused[i];
      clients.push_back({policy.name, std::string(Truncated(client.name, 80)),
                         FormatCount(client.allowed), FormatCount(client.refused)});
    }
  }
  for (const std::vector<Row>* section : {&totals, &limits, &bursts, &clients}) {
    PrintSection(*section);
  }
}

Json ReplayJson(const replay::Report& report) {
  Json json = {{"policies", Json::object()}, {"log", LogJson(report.log)}};
  for (const replay::PolicyReport& policy : report.policies) {
    json["policies"][policy.name] = PolicyJson(policy);
  }
  return json;
}

std::string ReplayHtml(const replay::Report& report) {
  Json json = {{"log", LogJson(report.log)}};
  for (const replay::PolicyReport& policy : report.policies) {
    Json& entry = json["policies"].emplace_back(PolicyJson(policy));
    entry["name"] = policy.name;
    entry["timeline"] = TimelineJson(policy.timeline);
  }
  return replay::ReportPage(JsonText(json));
}

void WarnOfOmissions(const replay::Report& report) {
  WarnOfSkipped(report.log.unparsed, "unreadable");
  WarnOfSkipped(report.log.late, "over five minutes late");
  for (const replay::PolicyReport& policy : report.policies) {
    if (policy.invalid == 0) continue;
    std::cerr << "sluice: requests that the policy " << Quoted(policy.name)
              << " cannot decide: " << FormatCount(policy.invalid) << "\n  "
              << Printable(policy.first_error) << '\n';
  }
}

}  // namespace sluice::cli
