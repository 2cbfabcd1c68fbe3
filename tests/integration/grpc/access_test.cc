#include <ctime>
#include <filesystem>
#include <map>

#include "tests/integration/grpc/stubs.h"
#include "tests/support/certificate.h"

namespace sluice::testing {
namespace {

using Codes = std::map<std::string, grpc::StatusCode>;

// Calls every method of the API's services with a request that is valid for each.
Codes CallEverything(const Stubs& stubs) {
  Codes codes;
  const auto& api = *v1::AllowRequest::descriptor()->file();
  for (int s = 0; s < api.service_count(); ++s) {
    for (int m = 0; m < api.service(s)->method_count(); ++m) {
      const std::string name(api.service(s)->method(m)->name());
      const std::string path = "/" + std::string(api.service(s)->full_name()) + "/" + name;
      codes[name] = stubs.Raw(path, "").error_code();
    }
  }
  codes["Reflect"] = stubs.Raw(kReflect, kListServices).error_code();
  codes["Check"] = stubs.Check().code();
  return codes;
}

std::shared_ptr<grpc::ChannelCredentials> Tls(const Certificate& trusted,
                                              const Certificate* own = nullptr) {
  return grpc::SslCredentials({Contents(trusted.cert), own != nullptr ? Contents(own->key) : "",
                               own != nullptr ? Contents(own->cert) : ""});
}

class Access : public OnBothPorts {
 protected:
  static Codes Expected(grpc::StatusCode decide, grpc::StatusCode admin) {
    const bool connects = decide != grpc::UNAVAILABLE;
    const bool has_no_streams = connects && !HasStreams();
    const grpc::StatusCode reflect = decide == grpc::UNAUTHENTICATED ? grpc::CANCELLED : decide;
    return {{"Allow", decide},
            {"RetryAfter", decide},
            {"BatchAllow", decide},
            {"StreamAllow", has_no_streams ? grpc::UNIMPLEMENTED : decide},
            {"Adjust", decide},
            {"Reset", admin},
            {"Backup", admin},
            {"GetStatus", admin},
            {"Reflect", has_no_streams ? grpc::UNIMPLEMENTED : reflect},
            {"Check", connects ? grpc::OK : decide}};
  }

  // Its one limit is service-wide, so an empty request is valid.
  static ServerProcess Start(const std::vector<std::string>& flags) {
    return OnBothPorts::Start(flags, {"SLUICE_GLOBAL_LIMIT=1000", "SLUICE_WINDOW=1m"});
  }

  const TempDir folder_;
  const std::string tokens_ =
      folder_.Write("tokens", "\xef\xbb\xbfsesame\r\n\r\n# old\r\n rye \r\n");
  const std::string admin_tokens_ = folder_.Write("admin", "skeleton");
};
SLUICE_TEST_BOTH_PORTS(Access);

TEST_P(Access, WithNoCredentialsLoopbackIsOpen) {
  EXPECT_EQ(CallEverything(Stubs(AddressOf(Start({})))), Expected(grpc::OK, grpc::OK));
}

TEST_P(Access, EveryRpcNeedsItsToken) {
  ServerProcess server = Start({"--token-file", tokens_, "--admin-token-file", admin_tokens_});
  const auto with = [&](const char* token) {
    return CallEverything(Stubs(AddressOf(server), token));
  };
  for (const char* wrong : {"", "sesam", "sesame2", "# old"}) {
    EXPECT_EQ(with(wrong), Expected(grpc::UNAUTHENTICATED, grpc::UNAUTHENTICATED)) << wrong;
  }
  EXPECT_EQ(with("sesame"), Expected(grpc::OK, grpc::PERMISSION_DENIED));
  EXPECT_EQ(with("rye"), Expected(grpc::OK, grpc::PERMISSION_DENIED));
  EXPECT_EQ(with("skeleton"), Expected(grpc::OK, grpc::OK));
  EXPECT_GE(Metric(server, R"(sluice_rejected_calls_total{cause="unauthenticated"})"), 24);
  EXPECT_EQ(Metric(server, R"(sluice_rejected_calls_total{cause="forbidden"})"), 6);
  EXPECT_TRUE(Logs(server, "calls had no valid token"));
  EXPECT_THAT(server.process().err(), ::testing::Not(HasSubstr("sesam")));
}

TEST_P(Access, AnyCredentialClosesAdmin) {
  EXPECT_EQ(CallEverything(Stubs(AddressOf(Start({"--token-file", tokens_})), "sesame")),
            Expected(grpc::OK, grpc::PERMISSION_DENIED));
  EXPECT_EQ(CallEverything(Stubs(AddressOf(Start({"--admin-token-file", admin_tokens_})))),
            Expected(grpc::OK, grpc::UNAUTHENTICATED));
}

TEST_P(Access, TokensRotateEvenUnderAnOpenStream) {
  ServerProcess server = Start({"--token-file", tokens_});
  const Stubs old(AddressOf(server), "sesame");
  const Stubs streaming(server.address(), "sesame");
  const auto context = streaming.Context();
  const auto stream = streaming.limiter->StreamAllow(context.get());
  v1::StreamAllowResponse reply;
  ASSERT_TRUE(stream->Write({}) && stream->Read(&reply));

  folder_.Write("tokens", "\n");
  ASSERT_TRUE(Logs(server, "old tokens"));
  EXPECT_TRUE(old.Allow("").status.ok());
  EXPECT_EQ(Stubs(AddressOf(server)).Allow("").code(), grpc::UNAUTHENTICATED);

  folder_.Write("tokens", "barley\n");
  const Stubs fresh(AddressOf(server), "barley");
  ASSERT_TRUE(Eventually([&] { return fresh.Allow("").status.ok(); }));
  EXPECT_EQ(old.Allow("").code(), grpc::UNAUTHENTICATED);
  EXPECT_FALSE(stream->Write({}) && stream->Read(&reply));
  EXPECT_EQ(stream->Finish().error_code(), grpc::UNAUTHENTICATED);
}

TEST_P(Access, MutualTlsAdmitsOnlyItsOwnCertificates) {
  const Certificate own = MakeCertificate(folder_, "server");
  const Certificate known = MakeCertificate(folder_, "known");
  const Certificate stranger = MakeCertificate(folder_, "stranger");
  const ServerProcess server =
      Start({"--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca", known.cert});
  for (const auto& wrong : {grpc::InsecureChannelCredentials(), Tls(own), Tls(own, &stranger)}) {
    EXPECT_EQ(CallEverything(Stubs(AddressOf(server), "", wrong)),
              Expected(grpc::UNAVAILABLE, grpc::UNAVAILABLE));
  }
  EXPECT_EQ(CallEverything(Stubs(AddressOf(server), "", Tls(own, &known))),
            Expected(grpc::OK, grpc::PERMISSION_DENIED));
}

TEST_P(Access, CertificatesRotateAndAHalfDoneRotationKeepsTheOld) {
  const Certificate served = MakeCertificate(folder_, "served");
  const Certificate next = MakeCertificate(folder_, "next");
  const auto trusts_old = Tls(served);
  const auto trusts_next = Tls(next);
  ServerProcess server = Start({"--tls-cert", served.cert, "--tls-key", served.key});
  const auto connects = [&](const auto& trust) {
    return Stubs(AddressOf(server), "", trust).Check().status.ok();
  };
  std::filesystem::rename(next.cert, served.cert);
  ASSERT_TRUE(Logs(server, "--tls-key"));
  EXPECT_TRUE(connects(trusts_old));
  EXPECT_FALSE(connects(trusts_next));

  std::filesystem::rename(next.key, served.key);
  EXPECT_TRUE(Eventually([&] { return connects(trusts_next); }));
  EXPECT_FALSE(connects(trusts_old));
}

TEST_P(Access, AnExpiredCertificateDoesNotReplaceAGoodOne) {
  const Certificate served = MakeCertificate(folder_, "served");
  const auto trust = Tls(served);
  const std::vector<std::string> flags = {"--tls-cert", served.cert, "--tls-key", served.key};
  ServerProcess server = Start(flags);
  Expire(served);
  ASSERT_TRUE(
      Logs(server, "keeping the old certificates: --tls-cert " + served.cert + ": it expired at"));
  EXPECT_TRUE(Stubs(AddressOf(server), "", trust).Check().status.ok());
  const std::string expiry = "sluice_certificate_expiry_timestamp_seconds";
  EXPECT_GT(Metric(server, expiry), std::time(nullptr));

  ServerProcess stale = Start(flags);
  EXPECT_THAT(stale.process().err(), HasSubstr("it expired at"));
  EXPECT_LT(Metric(stale, expiry), std::time(nullptr));
}

TEST_P(Access, OnlyTheNamedClientsOfTheCaInForceAreServed) {
  const Certificate own = MakeCertificate(folder_, "server");
  const Certificate by_dns = MakeCertificate(folder_, "billing");
  const Certificate by_uri = MakeCertificate(folder_, "envoy");
  const Certificate neighbour = MakeCertificate(folder_, "neighbour");
  const std::string others = Contents(by_uri.cert) + Contents(neighbour.cert);
  const ServerProcess server =
      Start({"--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca",
             folder_.Write("ca", Contents(by_dns.cert) + others), "--tls-client-name", "Billing",
             "--tls-client-name", "spiffe://test/envoy"});
  const Stubs billing(AddressOf(server), "", Tls(own, &by_dns));
  const Stubs envoy(AddressOf(server), "", Tls(own, &by_uri));
  EXPECT_TRUE(billing.Allow("").status.ok() && envoy.Allow("").status.ok());
  for (const auto& [method, code] :
       CallEverything(Stubs(AddressOf(server), "", Tls(own, &neighbour)))) {
    EXPECT_THAT(code,
                ::testing::AnyOf(grpc::PERMISSION_DENIED, grpc::CANCELLED, grpc::UNIMPLEMENTED))
        << method;
  }

  folder_.Write("ca", others);
  EXPECT_TRUE(Eventually([&] { return billing.Allow("").code() == grpc::UNAUTHENTICATED; }));
  EXPECT_TRUE(envoy.Allow("").status.ok());
}

}  // namespace
}  // namespace sluice::testing
