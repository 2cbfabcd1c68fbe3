// The library's requests and decisions as the API's messages.

#ifndef SLUICE_CLIENT_LIBRARY_MESSAGES_H_
#define SLUICE_CLIENT_LIBRARY_MESSAGES_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sluice/client.h"
#include "sluice/v1/rate_limiter.pb.h"

namespace sluice::client {

// These refuse what no server would accept. Oversized or invalid text would spoil the message that
// it shares with other requests, and no invalid request should be let through by a fallback.
absl::Status CheckCharge(const std::string& client, const std::string& policy, int64_t cost = 1);
absl::Status CheckTime(const std::optional<Client::Time>& time);
absl::Status CheckRequest(const Client::Request& request);

// `message` must be empty.
void Encode(const Client::Request& request, v1::AllowRequest& message);
void Encode(const Client::Request& request, v1::RetryAfterRequest& message);
void Encode(const Client::Adjustment& adjustment, v1::AdjustRequest& message);

absl::StatusOr<Client::Decision> Decode(const v1::AllowResponse& message);
Client::Decision Decode(const v1::RetryAfterResponse& message);

// The error of a reply that has not one decision for each request.
absl::Status MiscountError(size_t requests, int decisions);

// Replaces an error that `choice` covers with the decision that it makes.
void ApplyFallback(Client::WhenUnreachable choice, absl::StatusOr<Client::Decision>& outcome);

}  // namespace sluice::client

#endif  // SLUICE_CLIENT_LIBRARY_MESSAGES_H_
