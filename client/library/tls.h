#ifndef SLUICE_CLIENT_LIBRARY_TLS_H_
#define SLUICE_CLIENT_LIBRARY_TLS_H_

#include <atomic>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "grpcpp/security/credentials.h"
#include "sluice/client.h"

namespace sluice::client {

// Refuses certificates and keys that cannot be used, which gRPC would report as an outage.
absl::Status CheckTls(const Client::Tls& tls);

// Credentials that check the server's certificate and name, and set `verified` when both are good.
std::shared_ptr<grpc::ChannelCredentials> TlsCredentials(
    const Client::Tls& tls, std::shared_ptr<std::atomic<bool>> verified);

// Whether the server asks for a client certificate and then refuses this client's. It makes one
// handshake in TLS 1.2, where a refusal is part of the handshake, and sends nothing else. It waits
// for up to a second. A Unix socket has no balancer, and so is taken to refuse.
bool RefusesClientCertificate(const std::string& server, const Client::Tls& tls);

}  // namespace sluice::client

#endif  // SLUICE_CLIENT_LIBRARY_TLS_H_
