#include "sluice/client.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/library/connection.h"
#include "client/library/dispatcher.h"
#include "client/library/messages.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/units.h"
#include "sluice/v1/rate_limiter.grpc.pb.h"

namespace sluice {
namespace {

template <typename Stub, typename Message, typename Reply>
absl::StatusOr<Reply> CallUnary(client::Connection& connection,
                                grpc::Status (Stub::*method)(grpc::ClientContext*, const Message&,
                                                             Reply*),
                                const Message& message, std::optional<Client::Duration> timeout) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + connection.Timeout(timeout));
  connection.Authorize(context);
  const client::Link link = connection.CurrentLink();
  Stub stub(link.channel);
  Reply reply;
  SLUICE_RETURN_IF_ERROR(connection.Explain((stub.*method)(&context, message, &reply), link));
  return reply;
}

absl::Status BatchTooLarge(absl::string_view limit) {
  return absl::InvalidArgumentError(absl::StrCat("requests: a batch holds at most ", limit));
}

}  // namespace

struct Client::Parts {
  explicit Parts(Options options) : connection(std::move(options)), dispatcher(connection) {}

  client::Connection connection;
  client::Dispatcher dispatcher;
};

absl::StatusOr<Client> Client::Create(Options options) {
  SLUICE_RETURN_IF_ERROR(client::Connection::Check(options));
  return Client(std::make_unique<Parts>(std::move(options)));
}

Client::Client(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Client::Client(Client&& other) noexcept = default;

Client& Client::operator=(Client&& other) noexcept {
  if (parts_ != nullptr && this != &other) parts_->dispatcher.Stop();
  parts_ = std::move(other.parts_);
  return *this;
}

// The last callbacks may still use `parts_`, so they run before it is let go.
Client::~Client() {
  if (parts_ != nullptr) parts_->dispatcher.Stop();
}

absl::StatusOr<Client::Decision> Client::Allow(Request request) {
  return parts_->dispatcher.Allow(std::move(request));
}

void Client::AllowAsync(Request request, Callback done) {
  parts_->dispatcher.AllowAsync(std::move(request), std::move(done));
}

absl::StatusOr<Client::Decision> Client::WaitUntilAllowed(Request request, Duration patience) {
  const client::Instant start = std::chrono::steady_clock::now();
  while (true) {
    SLUICE_ASSIGN_OR_RETURN(Decision decision, Allow(request));
    const auto waited = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start);
    // A refusal that names no wait must not become a flood of calls.
    const Duration wait =
        decision.retry_after.count() > 0 ? decision.retry_after : std::chrono::milliseconds(100);
    if (decision.allowed || decision.exceeds_capacity || waited + wait > patience) {
      return decision;
    }
    std::this_thread::sleep_for(wait);
    if (request.time) *request.time += wait;
  }
}

absl::StatusOr<std::vector<absl::StatusOr<Client::Decision>>> Client::BatchAllow(
    const std::vector<Request>& requests) {
  if (requests.size() > kMaxBatch) return BatchTooLarge(FormatCount(kMaxBatch));
  client::Connection& connection = parts_->connection;
  std::vector<absl::StatusOr<Decision>> outcomes;
  v1::BatchAllowRequest message;
  Duration timeout = Duration::max();
  for (const Request& request : requests) {
    if (const absl::Status valid = client::CheckRequest(request); !valid.ok()) {
      outcomes.emplace_back(valid);
      continue;
    }
    outcomes.emplace_back(Decision());
    client::Encode(request, *message.add_requests());
    timeout = std::min(timeout, connection.Timeout(request.timeout));
  }
  if (message.requests().empty()) return outcomes;
  if (message.ByteSizeLong() > kMaxMessageBytes)
    return BatchTooLarge(FormatBytes(kMaxMessageBytes));

  const auto reply = CallUnary(connection, &v1::RateLimiter::Stub::BatchAllow, message, timeout);
  if (reply.ok() && reply->responses_size() != message.requests_size()) {
    return client::MiscountError(message.requests_size(), reply->responses_size());
  }
  int next = 0;
  for (absl::StatusOr<Decision>& outcome : outcomes) {
    if (!outcome.ok()) continue;
    outcome = reply.ok() ? client::Decode(reply->responses(next++)) : reply.status();
    client::ApplyFallback(connection.options().when_unreachable, outcome);
    if (!reply.ok() && !outcome.ok()) return reply.status();
  }
  return outcomes;
}

absl::StatusOr<Client::Decision> Client::RetryAfter(const Request& request) {
  SLUICE_RETURN_IF_ERROR(client::CheckRequest(request));
  v1::RetryAfterRequest message;
  client::Encode(request, message);
  SLUICE_ASSIGN_OR_RETURN(
      const v1::RetryAfterResponse reply,
      CallUnary(parts_->connection, &v1::RateLimiter::Stub::RetryAfter, message, request.timeout));
  return client::Decode(reply);
}

absl::StatusOr<int64_t> Client::Adjust(const Adjustment& adjustment) {
  SLUICE_RETURN_IF_ERROR(client::CheckCharge(adjustment.client, adjustment.policy));
  SLUICE_RETURN_IF_ERROR(client::CheckTime(adjustment.time));
  v1::AdjustRequest message;
  client::Encode(adjustment, message);
  SLUICE_ASSIGN_OR_RETURN(
      const v1::AdjustResponse reply,
      CallUnary(parts_->connection, &v1::RateLimiter::Stub::Adjust, message, adjustment.timeout));
  return reply.remaining();
}

absl::Status Client::Reset(const std::string& client, const std::string& policy,
                           std::optional<Duration> timeout) {
  SLUICE_RETURN_IF_ERROR(client::CheckCharge(client, policy));
  v1::ResetRequest message;
  message.set_client(client);
  message.set_policy(policy);
  return CallUnary(parts_->connection, &v1::Admin::Stub::Reset, message, timeout).status();
}

absl::StatusOr<v1::GetStatusResponse> Client::GetStatus(std::optional<Duration> timeout) {
  return CallUnary(parts_->connection, &v1::Admin::Stub::GetStatus, v1::GetStatusRequest(),
                   timeout);
}

absl::Status Client::Backup(const std::function<absl::Status(const std::string&)>& write,
                            Duration timeout) {
  v1::BackupRequest request;
  while (true) {
    SLUICE_ASSIGN_OR_RETURN(
        const v1::BackupResponse piece,
        CallUnary(parts_->connection, &v1::Admin::Stub::Backup, request, timeout));
    SLUICE_RETURN_IF_ERROR(write(piece.data()));
    request.set_id(piece.id());
    request.set_offset(request.offset() + std::ssize(piece.data()));
    if (request.offset() >= piece.size()) return absl::OkStatus();
  }
}

}  // namespace sluice
