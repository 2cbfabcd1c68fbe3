#include <csignal>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sluice/client.h"
#include "tests/client/library/calls.h"
#include "tests/client/library/tls_doorman.h"
#include "tests/support/certificate.h"
#include "tests/support/server_process.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// Every client here fails open, which must hide none of these mistakes.
class Credentials : public ::testing::Test {
 protected:
  Client::Options Good() const {
    return {.tls = Client::Tls{Contents(server_id_.cert), Contents(client_id_.cert),
                               Contents(client_id_.key)},
            .token = "secret",
            .when_unreachable = Client::WhenUnreachable::kAllow};
  }

  // Both the stream and a unary call must give it.
  void ExpectGist(const Client::Options& options, const ::testing::Matcher<std::string>& gist) {
    Client client = ClientOf(server_.address(), options);
    EXPECT_THAT(Gist(client.Allow({.client = "a", .cost = 0})), gist);
    EXPECT_THAT(Gist(client.RetryAfter({.client = "a"})), gist);
  }

  const TempDir files_;
  const Certificate server_id_ = MakeCertificate(files_, "server");
  const Certificate client_id_ = MakeCertificate(files_, "client");
  const Certificate stranger_ = MakeCertificate(files_, "stranger");
  ServerProcess server_{{"--tls-cert", server_id_.cert, "--tls-key", server_id_.key,
                         "--tls-client-ca", client_id_.cert, "--token-file",
                         files_.Write("tokens", "secret\n")}};
};

TEST_F(Credentials, TheRightOnesPassAndAnOutageIsStillAnOutage) {
  Client::Options options = Good();
  options.tls->server_name = "server";
  ExpectGist(options, "allowed");

  Client client = ClientOf(server_.address(), Good());
  EXPECT_FALSE(client.Allow({.client = "a"}).value().degraded);
  server_.process().Signal(SIGKILL);
  server_.process().Wait();
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(client.Allow({.client = "a"}).value().degraded);
}

TEST_F(Credentials, AWrongTokenIsAnError) {
  Client::Options options = Good();
  for (const char* token : {"", "wrong"}) {
    options.token = token;
    ExpectGist(options, StartsWith("UNAUTHENTICATED"));
  }
}

TEST_F(Credentials, AServerThatIsNotTrustedIsAnError) {
  Client::Options options = Good();
  for (const std::string& ca : {Contents(stranger_.cert), std::string()}) {
    options.tls->ca = ca;
    ExpectGist(options, StartsWith("UNAUTHENTICATED: TLS failed"));
  }
  options = Good();
  options.tls->server_name = "another";
  ExpectGist(options, StartsWith("UNAUTHENTICATED: TLS failed"));
}

TEST_F(Credentials, AClientCertificateThatIsNotTrustedIsAnError) {
  const auto rejected = AllOf(StartsWith("UNAUTHENTICATED"), HasSubstr("client certificate"));
  Client::Options options = Good();
  options.tls->cert = Contents(stranger_.cert);
  options.tls->key = Contents(stranger_.key);
  ExpectGist(options, rejected);
  options.tls->cert = options.tls->key = "";
  ExpectGist(options, rejected);
}

TEST_F(Credentials, ABalancerThatHangsUpAfterTheHandshakeIsAnOutage) {
  for (const std::string& its_ca : {std::string(), client_id_.cert}) {
    const TlsDoorman balancer(server_id_, its_ca);
    Client client = ClientOf(balancer.address(), Good());
    const Outcome outcome = client.Allow({.client = "a"});
    EXPECT_TRUE(outcome.ok() && outcome->degraded) << Gist(outcome);
  }
}

TEST_F(Credentials, UnusableOnesAreRefusedAtTheStart) {
  const auto error = [&](const Client::Tls& tls) {
    return Client::Create({.server = server_.address(), .tls = tls}).status().ToString();
  };
  const std::string cert = Contents(client_id_.cert);
  const std::string key = Contents(client_id_.key);
  EXPECT_THAT(error({.ca = client_id_.cert}), HasSubstr("the CA holds no"));
  EXPECT_THAT(error({.cert = key, .key = key}), HasSubstr("not a PEM certificate"));
  EXPECT_THAT(error({.cert = cert, .key = cert}), HasSubstr("not an unencrypted PEM key"));
  EXPECT_THAT(error({.cert = cert, .key = Contents(stranger_.key)}), HasSubstr("does not belong"));
}

}  // namespace
}  // namespace sluice::testing
