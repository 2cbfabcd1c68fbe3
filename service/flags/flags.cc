#include "service/flags/flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <functional>
#include <iostream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

constexpr int kUsageError = 2;

// Checks a flag's text and stores its value.
using Reader = std::function<absl::Status(const std::string&)>;

Reader Text(std::string& target) {
  return [&target](const std::string& text) {
    target = text;
    return text.empty() ? absl::InvalidArgumentError("it is empty") : absl::OkStatus();
  };
}

Reader HeaderName(std::string& target) {
  return [&target](const std::string& text) {
    target = text;
    const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
    if (!text.empty() && std::all_of(text.begin(), text.end(), fits)) return absl::OkStatus();
    return absl::InvalidArgumentError(Quoted(text) + " is not a header's name, like X-Real-IP");
  };
}

Reader Count(int64_t& target, int64_t least, int64_t most = kMaxAmount) {
  return [&target, least, most](const std::string& text) {
    SLUICE_ASSIGN_OR_RETURN(target, ParseCount(text));
    if (target < least)
      return absl::InvalidArgumentError(absl::StrCat("it must be at least ", least));
    if (target > most) return absl::InvalidArgumentError(absl::StrCat("it must be at most ", most));
    return absl::OkStatus();
  };
}

Reader Duration(Micros& target, Micros least, Micros most = kCentury) {
  return [&target, least, most](const std::string& text) {
    SLUICE_ASSIGN_OR_RETURN(target, ParseDuration(text));
    if (target >= least && target <= most) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("it must be from ", FormatDuration(least), " to ",
                     most == kCentury ? "100 years" : FormatDuration(most)));
  };
}

Reader Size(int64_t& target, int64_t least) {
  return [&target, least](const std::string& text) {
    std::string bytes = text;
    try {
      CLI::AsSizeValue(/*kb_is_1000=*/true)(bytes);
    } catch (const CLI::ValidationError&) {
      bytes.clear();
    }
    if (absl::SimpleAtoi(bytes, &target) && target >= least) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " is not a size of at least ",
                                                   FormatBytes(least),
                                                   ": write it like 512MiB or 2GiB"));
  };
}

Reader Names(std::vector<std::string>& target) {
  return [&target](const std::string& text) {
    for (const absl::string_view name : absl::StrSplit(text, ',')) {
      if (target.emplace_back(absl::StripAsciiWhitespace(name)).empty())
        return absl::InvalidArgumentError("a name is empty");
    }
    return absl::OkStatus();
  };
}

Reader FileMode(std::optional<mode_t>& target) {
  return [&target](const std::string& text) {
    const char* const end = text.data() + text.size();
    mode_t& mode = target.emplace();
    const std::from_chars_result read = std::from_chars(text.data(), end, mode, /*base=*/8);
    if (read.ec == std::errc() && read.ptr == end && mode <= 0777) return absl::OkStatus();
    return absl::InvalidArgumentError(Quoted(text) + " is not a mode in octal, like 660");
  };
}

template <typename T>
Reader Choice(T& target, const std::vector<std::pair<std::string, T>>& choices) {
  return [&target, choices](const std::string& text) {
    std::vector<std::string> names;
    for (const auto& [name, value] : choices) {
      names.push_back(name);
      if (!absl::EqualsIgnoreCase(text, name)) continue;
      target = value;
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(text), " is not one of: ", absl::StrJoin(names, ", ")));
  };
}

class Flags {
 public:
  Flags() {
    app_.set_version_flag("--version", "sluiced " SLUICE_VERSION);
    app_.get_formatter()->column_width(34);
    app_.footer(
        "Durations are written 250ms, 10s, 20m, 1h30m or 1d; a bare number is seconds.\n"
        "Each flag can also be set in the environment: --refill-every is SLUICE_REFILL_EVERY.\n"
        "SIGHUP reloads policies, tokens and certificates, as does a change to their files.\n"
        "SIGTERM and SIGINT finish the calls under way and exit.");
    AddLimitFlags();
    AddEnvoyFlags();
    AddServingFlags();
    AddHttpFlags();
    AddStateFlags();
    AddRedisFlags();
    AddAccessFlags();
    AddLogFlags();
  }

  std::variant<ServerOptions, int> Parse(int argc, const char* const* argv) {
    absl::Status status;
    try {
      app_.parse(argc, argv);
      status = ReadAll();
    } catch (const CLI::Success& done) {
      return app_.exit(done);
    } catch (const CLI::ParseError& error) {
      status = absl::InvalidArgumentError(Printable(error.what()));
    }
    if (status.ok()) return options_;
    std::cerr << "sluiced: " << status.message() << "\nRun sluiced --help for the flags.\n";
    return kUsageError;
  }

 private:
  struct Flag {
    CLI::Option* option;
    std::string variable;
    Reader read;
  };

  void AddLimitFlags() {
    group_ = "Limits (with none given: --burst 2 --refill-every 10 --global-limit 100 --window 60)";
    Add("burst", "N", "Tokens in each client's bucket", Count(burst_, 1));
    Add("refill-every", "DURATION", "Time to earn one token", Duration(refill_every_, 1));
    Add("global-limit", "N", "Requests from all clients in any window", Count(global_limit_, 0));
    Add("window", "DURATION", "Length of that sliding window", Duration(window_, 1));
    Add("config", "FILE", "Policies, in YAML", Text(options_.config));
  }

  void AddEnvoyFlags() {
    group_ = "Envoy";
    Add("envoy-config", "DIR",
        "Serve Envoy's protocol with envoyproxy/ratelimit's rule files [off]",
        Text(options_.envoy_config));
    AddSwitch("envoy-merge-domains", "Join the rules of files that have the same domain",
              options_.envoy_merge_domains);
    AddSwitch("envoy-shadow-mode", "Count and report, but always answer OK",
              options_.envoy_shadow_mode);
  }

  void AddServingFlags() {
    group_ = "Serving";
    Add("listen", "ADDRESS", "HOST:PORT or unix:PATH for gRPC; port 0 picks one [127.0.0.1:50051]",
        Text(options_.listen));
    Add("threads", "N", "Threads that serve gRPC, and as many for HTTP [one a core, up to 16]",
        Count(options_.threads, 1, 256));
    Add("max-connections", "N", "Most gRPC connections, and most open streams [10000]",
        Count(options_.max_connections, 1, 1'000'000));
    Add("max-connection-age", "DURATION",
        "Ask callers to reconnect after this long, on both ports [never]",
        Duration(options_.max_connection_age, kSecond, 20 * kDay));
    Add("max-call-memory", "SIZE", "Cap on all calls under way [128MiB, or a 16th of memory.max]",
        Size(options_.max_call_memory, kLeastMaxCallMemory));
    Add("socket-mode", "OCTAL", "Who may connect to a Unix socket, such as 660 [by the umask]",
        FileMode(options_.socket_mode));
    Add("metrics-listen", "ADDRESS", "Serve metrics and probes alone, with no TLS or token [off]",
        Text(options_.metrics_listen));
    Add("drain-delay", "DURATION", "Time to go on serving, as unhealthy, after SIGTERM [0]",
        Duration(options_.drain_delay, 0, kHour));
  }

  void AddHttpFlags() {
    group_ = "HTTP";
    HttpOptions& http = options_.http;
    Add("http-listen", "ADDRESS",
        "Serve unary gRPC calls faster, JSON, the gate, metrics and a status page [off]",
        Text(http.listen));
    Add("http-max-connections", "N", "Most HTTP connections [10000]",
        Count(http.listener.max_connections, 1, 1'000'000));
    Add("gate-client-header", "NAME", "The header that names the gate's client [X-Forwarded-For]",
        HeaderName(http.gate.client_header));
    Add("gate-trusted-hops", "N", "Your proxies that each add an entry to that header [1]",
        Count(http.gate.trusted_hops, 1, 100));
  }

  void AddStateFlags() {
    group_ = "State";
    Add("clock", "server|caller", "Whose time counts; under caller, requests carry it [server]",
        Choice(options_.caller_clock, {{"server", false}, {"caller", true}}));
    Add("store", "STORE",
        "memory, a directory, redis[s]://[USER@]HOST[:PORT][/DATABASE] or "
        "redis[s]+sentinel://HOST:PORT,HOST:PORT/NAME "
        "[$STATE_DIRECTORY, or ~/.local/state/sluice]",
        Text(options_.store));
    Add("restore", "FILE", "Fill the store, which must be empty, from `sluice backup`'s file",
        Text(options_.restore));
    Add("max-memory", "SIZE", "Cap on the clients' state [1GiB, or half of memory.max]",
        Size(options_.max_memory, kLeastMaxMemory));
  }

  void AddRedisFlags() {
    group_ = "With --store redis://...";
    RedisOptions& redis = options_.redis;
    Add("store-timeout", "DURATION", "How long Redis may be silent [100ms]",
        Duration(redis.timeout, kMillisecond, kMinute));
    Add("store-prefix", "TEXT", "Start of every key [sluice:]", Text(redis.prefix));
    Add("store-password-file", "FILE", "Redis's password; or set SLUICE_STORE_PASSWORD",
        Text(options_.redis_password_file));
    Add("store-sentinel-user", "NAME", "The user to be at the Sentinels",
        Text(redis.sentinel_login.user));
    Add("store-sentinel-password-file", "FILE",
        "Their password; or set SLUICE_STORE_SENTINEL_PASSWORD",
        Text(options_.sentinel_password_file));
    Add("store-tls-ca", "FILE", "Who signs Redis's certificate [the system's CAs]",
        Text(redis.tls_ca));
    Add("store-tls-cert", "FILE", "A PEM certificate to show to Redis", Text(redis.tls_cert));
    Add("store-tls-key", "FILE", "Its PEM private key", Text(redis.tls_key));
  }

  void AddAccessFlags() {
    group_ = "Access";
    AccessOptions& access = options_.access;
    Add("tls-cert", "FILE", "Serve TLS with this PEM certificate chain", Text(access.tls_cert));
    Add("tls-key", "FILE", "Its PEM private key", Text(access.tls_key));
    Add("tls-client-ca", "FILE", "Require client certificates from this CA",
        Text(access.tls_client_ca));
    Add("tls-client-name", "NAME", "Admit only certificates with this DNS or URI name; may repeat",
        Names(access.tls_client_names));
    flags_.back().option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    Add("token-file", "FILE", "Require one of these bearer tokens, one a line",
        Text(access.token_file));
    Add("admin-token-file", "FILE", "Tokens that may also reset clients and see the status",
        Text(access.admin_token_file));
    AddSwitch("allow-unauthenticated", "Serve an outside address to anyone who can reach it",
              access.allow_unauthenticated);
  }

  void AddLogFlags() {
    group_ = "Log";
    Add("log-level", "LEVEL", "debug, info, warning or error [info]",
        Choice(options_.log_level, {{"debug", LogLevel::kDebug},
                                    {"info", LogLevel::kInfo},
                                    {"warning", LogLevel::kWarning},
                                    {"error", LogLevel::kError}}));
    Add("log-format", "text|json", "[text]",
        Choice(options_.log_format, {{"text", LogFormat::kText}, {"json", LogFormat::kJson}}));
  }

  void Add(const std::string& name, const std::string& value, const std::string& help,
           Reader read) {
    Register(app_.add_option("--" + name)->description(help)->type_name(value), std::move(read));
  }

  void AddSwitch(const std::string& name, const std::string& help, bool& target) {
    Register(app_.add_flag("--" + name)->description(help), [&target](const std::string& text) {
      if (absl::SimpleAtob(text, &target)) return absl::OkStatus();
      return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " is not true or false"));
    });
  }

  void Register(CLI::Option* option, Reader read) {
    const std::string name = absl::StrReplaceAll(option->get_lnames().front(), {{"-", "_"}});
    flags_.push_back(
        {option->group(group_), "SLUICE_" + absl::AsciiStrToUpper(name), std::move(read)});
  }

  // The variables are read here, since CLI11 would not say that a bad value came from one.
  absl::Status ReadAll() {
    for (const Flag& flag : flags_) {
      const char* variable = std::getenv(flag.variable.c_str());
      const bool on_command_line = flag.option->count() > 0;
      if (!on_command_line && (variable == nullptr || *variable == '\0')) continue;
      given_.push_back(flag.option->get_name());
      const absl::Status status =
          flag.read(on_command_line ? absl::StrJoin(flag.option->results(), ",") : variable);
      if (status.ok()) continue;
      return absl::InvalidArgumentError(
          absl::StrCat(on_command_line ? given_.back() : flag.variable, ": ", status.message()));
    }
    return Combine();
  }

  absl::Status Combine() {
    for (const auto& [flag, partner] : {std::pair{"--burst", "--refill-every"},
                                        {"--refill-every", "--burst"},
                                        {"--global-limit", "--window"},
                                        {"--window", "--global-limit"},
                                        {"--envoy-merge-domains", "--envoy-config"},
                                        {"--envoy-shadow-mode", "--envoy-config"},
                                        {"--tls-cert", "--tls-key"},
                                        {"--tls-key", "--tls-cert"},
                                        {"--tls-client-ca", "--tls-cert"},
                                        {"--tls-client-name", "--tls-client-ca"},
                                        {"--store-tls-cert", "--store-tls-key"},
                                        {"--store-tls-key", "--store-tls-cert"},
                                        {"--http-max-connections", "--http-listen"},
                                        {"--gate-client-header", "--http-listen"},
                                        {"--gate-trusted-hops", "--http-listen"}}) {
      if (!Given(flag) || Given(partner)) continue;
      return absl::InvalidArgumentError(absl::StrCat(flag, " needs ", partner, " as well"));
    }
    for (const std::string& flag : given_) {
      if (!absl::StartsWith(flag, "--store-") || IsRedisUrl(options_.store)) continue;
      return absl::InvalidArgumentError(absl::StrCat(flag, " needs --store redis://... as well"));
    }
    if (Given("--envoy-config") && options_.caller_clock) {
      return absl::InvalidArgumentError(
          "--envoy-config needs --clock server, as Envoy's requests carry no time");
    }
    if (Given("--burst")) {
      options_.limits.push_back(ClientBucket(burst_, refill_every_));
      const absl::Status status = MakeAlgorithm(options_.limits.back().settings).status();
      if (!status.ok()) return absl::InvalidArgumentError(absl::StrCat("--", status.message()));
    }
    if (Given("--window")) options_.limits.push_back(ServiceWindow(global_limit_, window_));
    return absl::OkStatus();
  }

  bool Given(const std::string& flag) const {
    return std::find(given_.begin(), given_.end(), flag) != given_.end();
  }

  CLI::App app_{"Sluice's server: it decides whether requests are within their rate limits.",
                "sluiced"};
  std::string group_;
  std::vector<Flag> flags_;
  std::vector<std::string> given_;

  ServerOptions options_;
  int64_t burst_ = 0;
  Micros refill_every_ = 0;
  int64_t global_limit_ = 0;
  Micros window_ = 0;
};

}  // namespace

std::variant<ServerOptions, int> ParseFlags(int argc, const char* const* argv) {
  return Flags().Parse(argc, argv);
}

}  // namespace sluice
