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

Codes Expected(grpc::StatusCode decide, grpc::StatusCode admin) {
  const bool connects = decide != grpc::UNAVAILABLE;
  return {{"Allow", decide},
          {"RetryAfter", decide},
          {"BatchAllow", decide},
          {"StreamAllow", decide},
          {"Adjust", decide},
          {"Reset", admin},
          {"GetStatus", admin},
          {"Reflect", decide == grpc::UNAUTHENTICATED ? grpc::CANCELLED : decide},
          {"Check", connects ? grpc::OK : decide}};
}

std::shared_ptr<grpc::ChannelCredentials> Tls(const Certificate& trusted,
                                              const Certificate* own = nullptr) {
  return grpc::SslCredentials({Contents(trusted.cert), own != nullptr ? Contents(own->key) : "",
                               own != nullptr ? Contents(own->cert) : ""});
}

class Access : public ::testing::Test {
 protected:
  // Its one limit is service-wide, so an empty request is valid.
  static ServerProcess Start(const std::vector<std::string>& flags) {
    return ServerProcess(flags, {"SLUICE_GLOBAL_LIMIT=1000", "SLUICE_WINDOW=1m"});
  }

  const TempDir folder_;
  const std::string tokens_ =
      folder_.Write("tokens", "\xef\xbb\xbfsesame\r\n\r\n# old\r\n rye \r\n");
  const std::string admin_tokens_ = folder_.Write("admin", "skeleton");
};

TEST_F(Access, WithNoCredentialsLoopbackIsOpen) {
  EXPECT_EQ(CallEverything(Stubs(Start({}).address())), Expected(grpc::OK, grpc::OK));
}

TEST_F(Access, EveryRpcNeedsItsToken) {
  ServerProcess server = Start({"--token-file", tokens_, "--admin-token-file", admin_tokens_});
  const auto with = [&](const char* token) {
    return CallEverything(Stubs(server.address(), token));
  };
  for (const char* wrong : {"", "sesam", "sesame2", "# old"}) {
    EXPECT_EQ(with(wrong), Expected(grpc::UNAUTHENTICATED, grpc::UNAUTHENTICATED)) << wrong;
  }
  EXPECT_EQ(with("sesame"), Expected(grpc::OK, grpc::PERMISSION_DENIED));
  EXPECT_EQ(with("rye"), Expected(grpc::OK, grpc::PERMISSION_DENIED));
  EXPECT_EQ(with("skeleton"), Expected(grpc::OK, grpc::OK));
  EXPECT_THAT(server.process().err(), ::testing::Not(HasSubstr("sesam")));
}

TEST_F(Access, AnyCredentialClosesAdmin) {
  EXPECT_EQ(CallEverything(Stubs(Start({"--token-file", tokens_}).address(), "sesame")),
            Expected(grpc::OK, grpc::PERMISSION_DENIED));
  EXPECT_EQ(CallEverything(Stubs(Start({"--admin-token-file", admin_tokens_}).address())),
            Expected(grpc::OK, grpc::UNAUTHENTICATED));
}

TEST_F(Access, TokensRotateEvenUnderAnOpenStream) {
  ServerProcess server = Start({"--token-file", tokens_});
  const Stubs old(server.address(), "sesame");
  const auto context = old.Context();
  const auto stream = old.limiter->StreamAllow(context.get());
  v1::StreamAllowResponse reply;
  ASSERT_TRUE(stream->Write({}) && stream->Read(&reply));

  folder_.Write("tokens", "\n");
  ASSERT_TRUE(
      Eventually([&] { return server.process().err().find("old tokens") != std::string::npos; }));
  EXPECT_TRUE(old.Allow("").status.ok());
  EXPECT_EQ(Stubs(server.address()).Allow("").code(), grpc::UNAUTHENTICATED);

  folder_.Write("tokens", "barley\n");
  const Stubs fresh(server.address(), "barley");
  ASSERT_TRUE(Eventually([&] { return fresh.Allow("").status.ok(); }));
  EXPECT_FALSE(stream->Write({}) && stream->Read(&reply));
  EXPECT_EQ(stream->Finish().error_code(), grpc::UNAUTHENTICATED);
}

TEST_F(Access, MutualTlsAdmitsOnlyItsOwnCertificates) {
  const Certificate own = MakeCertificate(folder_, "server");
  const Certificate known = MakeCertificate(folder_, "known");
  const Certificate stranger = MakeCertificate(folder_, "stranger");
  const ServerProcess server =
      Start({"--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca", known.cert});
  for (const auto& wrong : {grpc::InsecureChannelCredentials(), Tls(own), Tls(own, &stranger)}) {
    EXPECT_EQ(CallEverything(Stubs(server.address(), "", wrong)),
              Expected(grpc::UNAVAILABLE, grpc::UNAVAILABLE));
  }
  EXPECT_EQ(CallEverything(Stubs(server.address(), "", Tls(own, &known))),
            Expected(grpc::OK, grpc::PERMISSION_DENIED));
}

TEST_F(Access, CertificatesRotateAndAHalfDoneRotationKeepsTheOld) {
  const Certificate served = MakeCertificate(folder_, "served");
  const Certificate next = MakeCertificate(folder_, "next");
  const auto trusts_old = Tls(served);
  const auto trusts_next = Tls(next);
  ServerProcess server = Start({"--tls-cert", served.cert, "--tls-key", served.key});
  const auto connects = [&](const auto& trust) {
    return Stubs(server.address(), "", trust).Check().status.ok();
  };
  std::filesystem::rename(next.cert, served.cert);
  ASSERT_TRUE(
      Eventually([&] { return server.process().err().find("--tls-key") != std::string::npos; }));
  EXPECT_TRUE(connects(trusts_old));
  EXPECT_FALSE(connects(trusts_next));

  std::filesystem::rename(next.key, served.key);
  EXPECT_TRUE(Eventually([&] { return connects(trusts_next); }));
  EXPECT_FALSE(connects(trusts_old));
}

}  // namespace
}  // namespace sluice::testing
