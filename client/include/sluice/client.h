// The C++ client of a Sluice server.
//
//   absl::StatusOr<sluice::Client> client = sluice::Client::Create({.server = "127.0.0.1:50051"});
//   absl::StatusOr<sluice::Client::Decision> decision = client->Allow({.client = "ana"});
//   if (decision.ok() && decision->allowed) Serve();

#ifndef SLUICE_CLIENT_H_
#define SLUICE_CLIENT_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sluice/v1/rate_limiter.pb.h"

namespace sluice {

// Thread-safe, and best shared by a whole process: it gathers the Allow calls of all threads onto
// one stream. It connects and reconnects by itself, and never makes a charge twice.
class Client {
 public:
  using Duration = std::chrono::microseconds;
  using Time = std::chrono::system_clock::time_point;

  // What Allow does when the server is out of reach, too slow or overloaded. An invalid request
  // or a bad credential is an error whatever is chosen.
  enum class WhenUnreachable { kError, kAllow, kRefuse };

  // Certificates and keys as PEM text.
  struct Tls {
    std::string ca = {};    // Who may sign the server's certificate. Empty: the system's roots.
    std::string cert = {};  // With `key`, this client's identity for mutual TLS.
    std::string key = {};
    std::string server_name = {};  // The name to expect, if it is not the address's host.
  };

  struct Options {
    std::string server = "127.0.0.1:50051";  // HOST:PORT, or unix:PATH.
    std::optional<Tls> tls = {};
    std::string token = {};                      // A bearer token, sent with every call.
    Duration timeout = std::chrono::seconds(1);  // For each call that sets none of its own.
    WhenUnreachable when_unreachable = WhenUnreachable::kError;
    size_t max_pending = 65'536;  // More unanswered Allow calls are RESOURCE_EXHAUSTED.
  };

  struct Charge {
    std::string client = {};
    std::string policy = {};  // Empty means "default".
    int64_t cost = 1;
  };

  struct Request {
    std::string client = {};
    std::string policy = {};        // Empty means "default".
    int64_t cost = 1;               // 0 looks without spending.
    std::vector<Charge> also = {};  // Decided with the first charge: all are made, or none.
    bool detail = false;            // Whether to fill Decision::limits.
    std::optional<Time> time = {};  // Only for a server with `--clock caller`.
    std::optional<Duration> timeout = {};
  };

  // One limit as a call left it.
  struct Limit {
    std::string policy;
    std::string name;
    int64_t capacity = 0;
    int64_t remaining = 0;
    Duration retry_after{};  // The wait that this limit alone imposes.
    Duration reset_after{};  // Until it is as new.
    bool shadow = false;
    std::optional<double> rate = {};  // Of an exponential limit, in cost per window.
  };

  struct Decision {
    bool allowed = false;
    Duration retry_after{};         // The shortest wait until the request would pass.
    int64_t remaining = 0;          // The largest cost that would pass now.
    std::string limit = {};         // On a refusal, the limit with the longest wait.
    bool exceeds_capacity = false;  // The cost can never fit.
    bool degraded = false;          // Decided without the server's store, or by `when_unreachable`.
    absl::Status unreachable = {};  // If `when_unreachable` decided, the error that it replaced.
    std::vector<Limit> limits = {};
  };

  struct Adjustment {
    std::string client = {};
    std::string policy = {};
    int64_t amount = 0;  // Positive is recorded even past the limit. Negative gives back.
    std::optional<Time> time = {};
    std::optional<Duration> timeout = {};
  };

  using Callback = std::function<void(absl::StatusOr<Decision>)>;

  // Checks the options. It does not connect, so the server need not be up yet.
  static absl::StatusOr<Client> Create(Options options);

  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  // Waits for the callbacks of calls under way, so a callback must not destroy its client.
  ~Client();

  // Accepts and records the request if all of its limits have room. A refusal is not an error.
  // After UNAVAILABLE or DEADLINE_EXCEEDED the charge may or may not have been made.
  absl::StatusOr<Decision> Allow(Request request);

  // Allow without blocking. `done` runs exactly once: on this thread if the call is turned away at
  // once outside any callback, and otherwise on the client's own, where it holds up other calls and
  // must not throw or block. It may call AllowAsync. One thread's calls are decided in the order
  // they were made.
  void AllowAsync(Request request, Callback done);

  // Repeats Allow, sleeping for each `retry_after` and moving `request.time` on by as much. Returns
  // a refusal as soon as it is clear that the request cannot pass within `patience`.
  absl::StatusOr<Decision> WaitUntilAllowed(Request request, Duration patience = Duration::max());

  // Decides up to 4,096 requests in one call, in order and each on its own. The shortest of their
  // timeouts applies.
  absl::StatusOr<std::vector<absl::StatusOr<Decision>>> BatchAllow(
      const std::vector<Request>& requests);

  // What Allow would say now. Changes nothing.
  absl::StatusOr<Decision> RetryAfter(const Request& request);

  // Settles a cost known only afterwards, and returns the largest cost that would then pass.
  absl::StatusOr<int64_t> Adjust(const Adjustment& adjustment);

  // These three need the admin token.
  absl::Status Reset(const std::string& client, const std::string& policy = {},
                     std::optional<Duration> timeout = {});
  absl::StatusOr<v1::GetStatusResponse> GetStatus(std::optional<Duration> timeout = {});
  // Gives `write` each piece of a copy of the server's disk store, until either fails. The timeout
  // is for each piece, and the first may have to wait for a snapshot.
  absl::Status Backup(const std::function<absl::Status(const std::string&)>& write,
                      Duration timeout = std::chrono::minutes(1));

 private:
  struct Parts;
  explicit Client(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice

#endif  // SLUICE_CLIENT_H_
