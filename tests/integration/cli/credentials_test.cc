#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/integration/cli/run_sluice.h"
#include "tests/support/certificate.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

TEST(CliCredentials, TokensComeFromFilesOrTheEnvironment) {
  const TempDir files;
  const std::string tokens =
      files.Write("tokens", "\xEF\xBB\xBF# rotated\r\n\r\n sesame \r\nold\r\n");
  const std::string admin = files.Write("admin", "mellon");
  const ServerProcess server({"--token-file", tokens, "--admin-token-file", admin});
  const auto run = [&](const std::vector<std::string>& arguments,
                       const std::vector<std::string>& environment = {}) {
    return Transcript(RunSluice(server.address(), arguments, environment));
  };
  EXPECT_THAT(run({"allow", "a"}), AllOf(StartsWith("2 "), HasSubstr("token")));
  EXPECT_THAT(run({"allow", "a"}, {"SLUICE_TOKEN=guess"}),
              AllOf(StartsWith("2 "), Not(HasSubstr("guess"))));
  EXPECT_THAT(run({"allow", "a"}, {"SLUICE_TOKEN=sesame\n"}), StartsWith("0 "));
  EXPECT_THAT(run({"allow", "b", "--token-file", tokens}, {"SLUICE_TOKEN=guess"}),
              StartsWith("0 "));
  EXPECT_THAT(run({"bench", "--mode=stream", "--duration=100ms"}, {"SLUICE_TOKEN_FILE=" + tokens}),
              StartsWith("0 "));

  EXPECT_THAT(run({"status", "--token-file", tokens}), AllOf(StartsWith("2 "), HasSubstr("admin")));
  EXPECT_THAT(run({"status", "--token-file", admin}), StartsWith("0 "));
  EXPECT_THAT(run({"status", "--admin-token-file", admin}), StartsWith("0 "));
  EXPECT_THAT(run({"reset", "a"}, {"SLUICE_TOKEN=sesame", "SLUICE_ADMIN_TOKEN=mellon"}),
              StartsWith("0 "));

  for (const std::string& path : {files.Path("missing"), files.Write("empty", "\n")}) {
    EXPECT_THAT(run({"allow", "a", "--token-file", path}),
                AllOf(StartsWith("2 "), HasSubstr(path)));
  }
}

TEST(CliCredentials, MutualTls) {
  const TempDir files;
  const Certificate theirs = MakeCertificate(files, "server");
  const Certificate ours = MakeCertificate(files, "client");
  const ServerProcess server(
      {"--tls-cert", theirs.cert, "--tls-key", theirs.key, "--tls-client-ca", ours.cert});
  const auto allow = [&](std::vector<std::string> flags,
                         const std::vector<std::string>& environment = {}) {
    flags.insert(flags.begin(), {"allow", "a"});
    return Transcript(RunSluice(server.address(), flags, environment));
  };
  EXPECT_THAT(allow({}), AllOf(StartsWith("2 "), HasSubstr("TLS")));
  EXPECT_THAT(allow({"--tls"}), StartsWith("2 sluice: TLS failed"));
  EXPECT_THAT(allow({"--tls-ca", theirs.cert}), HasSubstr("client certificate"));
  EXPECT_THAT(allow({"--tls-ca", files.Write("empty", "")}), HasSubstr("empty: not a PEM file"));
  EXPECT_THAT(allow({"--tls-ca", theirs.cert, "--tls-cert", ours.cert, "--tls-key", ours.key}),
              StartsWith("0 "));
  EXPECT_THAT(allow({}, {"SLUICE_TLS_CA=" + theirs.cert, "SLUICE_CLIENT_TLS_CERT=" + ours.cert,
                         "SLUICE_CLIENT_TLS_KEY=" + ours.key}),
              StartsWith("0 "));
}

}  // namespace
}  // namespace sluice::testing
