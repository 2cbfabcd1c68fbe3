// Real proxies in front of a real sluiced, with the configurations that docs/http.md gives.

#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/doc_block.h"
#include "tests/support/http_client.h"
#include "tests/support/process.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::Ge;
using ::testing::Le;

// Around the documented part ($0): an application at $1, and files only in the test's folder.
constexpr char kNginxFrame[] = R"(
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen $1; return 200 "application $$request_method $$request_uri"; }
  $0
})";

constexpr char kCaddyFrame[] = R"({
  admin off
  auto_https off
  default_bind 127.0.0.1
}
http://$1 {
  respond "application {method} {uri}"
}
$0)";

class SlowProxy : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    sluiced_.emplace(std::vector<std::string>{"--http-listen", "127.0.0.1:0", "--burst", "2",
                                              "--refill-every", "1h", "--token-file",
                                              files_.Write("tokens", "YOUR-TOKEN\n")});
    proxy_ = GetParam() == "nginx" ? StartNginx() : StartCaddy();
    const auto up = [&] { return Curl(application_).status != 0 && Listening(); };
    Eventually([&] { return up() || !proxy_->Running(); });
    ASSERT_TRUE(up()) << proxy_->err();
  }

  HttpReply Visit(const std::string& target, const std::vector<std::string>& options = {}) const {
    return Curl(site_ + target, options);
  }

  std::optional<ServerProcess> sluiced_;

 private:
  bool Listening() const {
    try {
      const HttpConnection connection(site_);
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  }

  std::string Configuration(const char* frame, const char* language) const {
    const std::string documented = absl::StrReplaceAll(
        DocBlock("http.md", language), {{"127.0.0.1:8080", sluiced_->http_address()},
                                        {"127.0.0.1:3000", application_},
                                        {"listen 8000", "listen " + site_},
                                        {":8000", site_.substr(site_.find(':'))}});
    return files_.Write("config", absl::Substitute(frame, documented, application_));
  }

  // Debian keeps nginx in /usr/sbin, which is not on a user's PATH.
  std::unique_ptr<Process> StartNginx() const {
    return std::make_unique<Process>(std::vector<std::string>{
        "env", absl::StrCat("PATH=", std::getenv("PATH"), ":/usr/sbin"), "nginx", "-e", "stderr",
        "-p", files_.path(), "-c", Configuration(kNginxFrame, "nginx")});
  }

  std::unique_ptr<Process> StartCaddy() const {
    return std::make_unique<Process>(
        std::vector<std::string>{"caddy", "run", "--adapter", "caddyfile", "--config",
                                 Configuration(kCaddyFrame, "caddyfile")},
        std::vector<std::string>{"XDG_CONFIG_HOME=" + files_.path(),
                                 "XDG_DATA_HOME=" + files_.path()});
  }

  const TempDir files_;
  const std::string site_ = absl::StrCat("127.0.0.1:", FreePort());
  const std::string application_ = absl::StrCat("127.0.0.1:", FreePort());
  std::unique_ptr<Process> proxy_;
};

TEST_P(SlowProxy, LetsAUserThroughAndThenSaysHowLongToWait) {
  HttpReply reply = Visit("/a?refuse_status=0", {"-H", "Authorization: Bearer the-user's"});
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(reply.body, "application GET /a?refuse_status=0");
  EXPECT_EQ(reply.headers["ratelimit"], R"("client";r=1;t=3600)");
  EXPECT_EQ(reply.headers["ratelimit-policy"], R"("client";q=2;w=7200)");
  EXPECT_EQ(reply.headers.count("retry-after"), 0);
  EXPECT_EQ(Visit("/b", {"-d", "a body"}).body, "application POST /b");

  for (const char* method : {"GET", "POST"}) {
    reply = Visit("/c", {"-X", method, "-d", "a body"});
    EXPECT_EQ(reply.status, 429);
    EXPECT_THAT(std::stoi(reply.headers["retry-after"]), AllOf(Ge(3570), Le(3600)));
    EXPECT_EQ(reply.headers["ratelimit"], R"("client";r=0;t=)" + reply.headers["retry-after"]);
  }
  EXPECT_EQ(Visit("/d", {"--interface", "127.0.0.2"}).status, 200);
}

TEST_P(SlowProxy, AForgedAddressOrTokenGainsNothing) {
  std::vector<int> statuses;
  for (const char* forged : {"1.1.1.1", "2.2.2.2, 3.3.3.3", "4.4.4.4,", "5.5.5.5"}) {
    const std::string header = absl::StrCat("X-Forwarded-For: ", forged);
    statuses.push_back(Visit("/", {"-H", header, "-H", header, "-H", "Sluice-Token: x"}).status);
  }
  EXPECT_THAT(statuses, ::testing::ElementsAre(200, 200, 429, 429));
}

TEST_P(SlowProxy, LetsNobodyThroughWhileSluiceIsDown) {
  sluiced_.reset();
  EXPECT_THAT(Visit("/").status, AllOf(Ge(500), Le(504)));
}

INSTANTIATE_TEST_SUITE_P(Documented, SlowProxy, ::testing::Values("nginx", "caddy"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace sluice::testing
