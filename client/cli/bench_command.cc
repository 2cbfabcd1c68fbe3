#include "client/cli/bench_command.h"

#include <cmath>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/bench/bench.h"
#include "client/bench/client_names.h"
#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/units.h"

namespace sluice::cli {
namespace {

constexpr int64_t kMaxConnections = 1'024;
constexpr int64_t kMaxCallsInFlight = 65'536;
constexpr int64_t kMaxBlockingThreads = 4'096;

struct ModeChoice {
  bench::Mode mode;
  bool batches;
  int64_t usual_in_flight;
};

const std::map<std::string, ModeChoice> kModes = {
    {"unary", {bench::Mode::kUnary, false, 32}},
    {"retry-after", {bench::Mode::kRetryAfter, false, 32}},
    {"batch", {bench::Mode::kBatch, true, 4}},
    {"stream", {bench::Mode::kStream, true, 4}},
    {"client", {bench::Mode::kClient, false, 256}},
    {"blocking", {bench::Mode::kBlocking, false, 1}},
};

struct BenchFlags {
  ServerFlags server;
  bench::Plan plan = {.clients = 100'000, .duration = std::chrono::seconds(5)};
  std::string mode = "client";
  std::string distribution = "uniform";
  std::optional<int64_t> batch;
  std::optional<int64_t> in_flight;
};

auto CountUpTo(int64_t most) {
  return [most](absl::string_view text) -> absl::StatusOr<int64_t> {
    const absl::StatusOr<int64_t> count = ParseCount(text);
    if (count.ok() && *count >= 1 && *count <= most) return *count;
    return absl::InvalidArgumentError(
        absl::StrCat("expected a number from 1 to ", FormatCount(most), ", not ", Quoted(text)));
  };
}

absl::StatusOr<bench::Plan> PlanOf(const BenchFlags& flags) {
  const ModeChoice& choice = kModes.at(flags.mode);
  bench::Plan plan = flags.plan;
  SLUICE_ASSIGN_OR_RETURN(plan.server, flags.server.Options());
  plan.mode = choice.mode;
  plan.batch = flags.batch.value_or(choice.batches ? 256 : 1);
  plan.in_flight = flags.in_flight.value_or(choice.usual_in_flight);
  if (flags.distribution == "zipf") plan.distribution = bench::Distribution::kZipf;

  if (plan.batch > 1 && !choice.batches) {
    return absl::InvalidArgumentError("--batch: needs --mode batch or --mode stream");
  }
  if (plan.duration.count() == 0 || plan.duration.count() > kCentury) {
    return absl::InvalidArgumentError("--duration: must be more than 0, and at most 100 years");
  }
  const int64_t most =
      plan.mode == bench::Mode::kBlocking ? kMaxBlockingThreads : kMaxCallsInFlight;
  if (plan.in_flight * plan.connections > most) {
    return absl::InvalidArgumentError(absl::StrCat("--in-flight times --connections: at most ",
                                                   FormatCount(most), " in this mode"));
  }
  return plan;
}

int64_t DecisionsPerSecond(const bench::Results& results) {
  if (results.seconds <= 0) return 0;
  return std::llround(static_cast<double>(results.counts.decisions()) / results.seconds);
}

double PercentileMicros(const bench::Results& results, double fraction) {
  return std::ceil(static_cast<double>(results.latency.Percentile(fraction).count()) / 100) / 10;
}

Json ResultsJson(const bench::Results& results) {
  return {{"decisions", results.counts.decisions()},
          {"allowed", results.counts.allowed},
          {"refused", results.counts.refused},
          {"errors", results.counts.errors},
          {"seconds", results.seconds},
          {"decisions_per_second", DecisionsPerSecond(results)},
          {"p50_us", PercentileMicros(results, 0.5)},
          {"p99_us", PercentileMicros(results, 0.99)},
          {"p999_us", PercentileMicros(results, 0.999)},
          {"max_us", PercentileMicros(results, 1)}};
}

void PrintResults(const bench::Results& results) {
  const bench::Counts& counts = results.counts;
  PrintTable(
      {{"Decisions",
        absl::StrFormat("%s in %.2f s: %s allowed, %s refused", FormatCount(counts.decisions()),
                        results.seconds, FormatCount(counts.allowed), FormatCount(counts.refused))},
       {"Errors", FormatCount(counts.errors)},
       {"Rate", FormatCount(DecisionsPerSecond(results)) + " decisions a second"},
       {"Latency",
        absl::StrFormat("p50 %.1f us, p99 %.1f us, p99.9 %.1f us, max %.1f us",
                        PercentileMicros(results, 0.5), PercentileMicros(results, 0.99),
                        PercentileMicros(results, 0.999), PercentileMicros(results, 1))}});
}

absl::StatusOr<ExitCode> RunBench(const BenchFlags& flags) {
  SLUICE_ASSIGN_OR_RETURN(const bench::Plan plan, PlanOf(flags));
  const absl::StatusOr<bench::Results> results = bench::Bench(plan, [&](const bench::Results& now) {
    ShowProgress(absl::StrFormat("%.1f of %s s, %s decisions a second, %s errors", now.seconds,
                                 FormatSeconds(plan.duration.count()),
                                 FormatCount(DecisionsPerSecond(now)),
                                 FormatCount(now.counts.errors)));
  });
  ShowProgress("");
  if (!results.ok()) return MadePrintable(results.status());

  if (flags.server.json()) {
    PrintJson(ResultsJson(*results));
  } else {
    PrintResults(*results);
  }
  if (results->first_error.ok()) return ExitCode::kYes;
  std::cerr << "sluice: the first error: " << Printable(results->first_error.message()) << '\n';
  return ExitCode::kNo;
}

}  // namespace

Command DeclareBench(CLI::App& command) {
  const auto flags = std::make_shared<BenchFlags>();
  bench::Plan& plan = flags->plan;
  command
      .add_option("--mode", flags->mode,
                  "An RPC, or the C++ library's asynchronous or blocking calls (default: client)")
      ->check(CLI::IsMember(kModes))
      ->type_name("MODE");
  AddParsedFlag(command, "--batch", "N", flags->batch, CountUpTo(kMaxBatch),
                "Requests in each message of a batch or stream (default: 256)");
  AddParsedFlag(command, "--in-flight", "N", flags->in_flight, CountUpTo(kMaxCallsInFlight),
                "Calls or messages under way on each connection (default: by mode)");
  AddParsedFlag(command, "--connections", "N", plan.connections, CountUpTo(kMaxConnections),
                "Connections to the server (default: 1)");
  AddParsedFlag(command, "--clients", "N", plan.clients, CountUpTo(bench::ClientNames::kMaxClients),
                "Different client names (default: 100000)");
  command
      .add_option("--distribution", flags->distribution,
                  "How requests spread over the clients (default: uniform)")
      ->check(CLI::IsMember({"uniform", "zipf"}))
      ->type_name("KIND");
  AddParsedFlag(command, "--rate", "N", plan.rate, CountUpTo(kMaxAmount),
                "Requests a second, with latency counted from when each was due");
  AddParsedFlag(command, "--duration", "DURATION", plan.duration, ParseSpan,
                "How long to send for (default: 5s)");
  AddPolicyFlag(command, plan.policy);
  flags->server.AddTo(command, Token::kOrdinary);
  command.footer(R"(The requests are real: they spend the server's limits.
Exits with 0, with 1 if some requests failed, and with 2 if none was decided.

Examples:
  sluice bench --mode stream --batch 256 --clients 1000000
  sluice bench --mode unary --rate 5000 --duration 30s)");
  return [flags] { return RunBench(*flags); };
}

}  // namespace sluice::cli
