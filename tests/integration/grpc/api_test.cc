#include "tests/integration/grpc/stubs.h"

namespace sluice::testing {
namespace {

std::string At(const std::string& client, int seconds) {
  return "client: '" + client + "' time { seconds: " + std::to_string(seconds) + " }";
}

std::string Repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

// The default limits, (2, 10, 100, 60), on the caller's clock.
class Api : public OnBothPorts {
 protected:
  ServerProcess server_ = Start({"--clock", "caller"});
  Stubs stubs_{AddressOf(server_)};
};
SLUICE_TEST_BOTH_PORTS(Api);

class Streams : public ::testing::Test {
 protected:
  ServerProcess server_{{"--clock", "caller"}};
  Stubs stubs_{server_.address()};
};

TEST_P(Api, BucketKeepsPartEarnedTime) {
  EXPECT_TRUE(stubs_.Allow(At("ana", 0))->allowed());
  const auto last = stubs_.Allow(At("ana", 1));
  EXPECT_TRUE(last->allowed() && last->has_retry_after());
  const auto refusal = stubs_.Allow(At("ana", 2));
  EXPECT_TRUE(refusal.status.ok());
  EXPECT_FALSE(refusal->allowed());
  EXPECT_EQ(refusal->limit(), "client");
  EXPECT_EQ(MicrosOf(refusal->retry_after()), 8'000'000);
  EXPECT_EQ(MicrosOf(stubs_.RetryAfter(At("ana", 2))->retry_after()), 8'000'000);
  EXPECT_TRUE(stubs_.Allow(At("ana", 15))->allowed());
  EXPECT_EQ(MicrosOf(stubs_.RetryAfter(At("ana", 15))->retry_after()), 5'000'000);
}

TEST_P(Api, AllClientsShareTheWindow) {
  const ServerProcess server = Start({"--burst", "5", "--refill-every", "1", "--global-limit", "3",
                                      "--window", "10", "--clock", "caller"});
  const Stubs stubs(AddressOf(server));
  EXPECT_TRUE(stubs.Allow(At("a", 0))->allowed());
  EXPECT_TRUE(stubs.Allow(At("b", 0))->allowed());
  EXPECT_TRUE(stubs.Allow(At("c", 1))->allowed());
  EXPECT_EQ(stubs.Allow(At("d", 2))->limit(), "service");
  EXPECT_EQ(MicrosOf(stubs.RetryAfter(At("d", 2))->retry_after()), 8'000'000);
}

TEST_P(Api, TheServersClockTakesNoTimeAndAServiceLimitNeedsNoClient) {
  const ServerProcess server = Start({"--global-limit", "1", "--window", "1h"});
  const Stubs stubs(AddressOf(server));
  const auto timed = stubs.Allow(At("ana", 0));
  EXPECT_EQ(timed.code(), grpc::INVALID_ARGUMENT);
  EXPECT_THAT(timed.status.error_message(), ::testing::StartsWith("time:"));
  EXPECT_TRUE(stubs.Allow("")->allowed());
  EXPECT_GT(stubs.Allow("")->retry_after().seconds(), 3500);
}

TEST_P(Api, BadInputNamesItsFieldAndChangesNothing) {
  const std::string ana = At("ana", 1000);
  const std::pair<std::string, std::string> rows[] = {
      {At("", 1000), "client:"},
      {At(std::string(4097, 'x'), 1000), "client:"},
      {"client: 'ana'", "time:"},
      {At("ana", -1), "time:"},
      {"client: 'ana' time { seconds: 5680281600 nanos: 1000 }", "time:"},
      {"client: 'ana' time { seconds: 9223372036854775807 }", "time:"},
      {"client: 'ana' time { seconds: 5 nanos: -1 }", "time:"},
      {ana + " cost: -1", "cost:"},
      {ana + " also { client: 'bo' } also {}", "also[1].client:"},
      {ana + Repeated(" also { client: 'bo' }", 64), "also:"},
      {ana + " policy: 'nope'", "policy:"},
  };
  for (const auto& [request, field] : rows) {
    for (const grpc::Status& status :
         {stubs_.Allow(request).status, stubs_.RetryAfter(request).status}) {
      EXPECT_EQ(status.error_code(), field == "policy:" ? grpc::NOT_FOUND : grpc::INVALID_ARGUMENT);
      EXPECT_THAT(status.error_message(), ::testing::StartsWith(field));
    }
  }
  EXPECT_THAT(stubs_.Adjust(ana + " amount: -1000000000000000").status.error_message(),
              ::testing::StartsWith("amount:"));
  EXPECT_EQ(stubs_.Status()->store().clients(), 0);
  EXPECT_TRUE(stubs_.Allow(At(std::string(4096, 'x'), 0) + " cost: 2")->allowed());
  EXPECT_TRUE(stubs_.Allow(At(std::string(4096, 'x'), 10))->allowed()) << "time did not move";
}

TEST_P(Api, CarriesCostsDetailAdjustmentsAndResets) {
  const auto hopeless = stubs_.Allow(At("ana", 0) + " cost: 9223372036854775807");
  EXPECT_TRUE(hopeless->exceeds_capacity());
  EXPECT_EQ(hopeless->retry_after().seconds(), 3'155'760'000);
  const auto both = stubs_.Allow(At("ana", 0) + " detail: true also { client: 'bo' cost: 2 }");
  ASSERT_EQ(both->limits_size(), 3);
  EXPECT_EQ(both->limits(1).DebugString(),
            Parse<v1::LimitStatus>("policy: 'default' name: 'service' capacity: 100 remaining: 97 "
                                   "retry_after {} reset_after { seconds: 60 }")
                .DebugString());
  EXPECT_EQ(stubs_.Adjust(At("bo", 0) + " amount: -1")->remaining(), 1);
  EXPECT_TRUE(stubs_.Reset("client: 'bo'").status.ok());
  EXPECT_EQ(stubs_.RetryAfter(At("bo", 0))->remaining(), 2);
}

TEST_P(Api, ABadRequestInABatchHarmsNoOther) {
  std::string batch = Parse<v1::BatchAllowRequest>(Repeated("requests {" + At("ana", 0) + "}", 2) +
                                                   "requests {} requests {" + At("???", 0) + "}" +
                                                   "requests {" + At("ana", 0) + "}")
                          .SerializeAsString();
  batch.replace(batch.find("???"), 3, "\xff\xfe\xfd");
  std::string bytes;
  ASSERT_TRUE(stubs_.Raw("/sluice.v1.RateLimiter/BatchAllow", batch, &bytes).ok());
  v1::BatchAllowResponse reply;
  ASSERT_TRUE(reply.ParseFromString(bytes));
  ASSERT_EQ(reply.responses_size(), 5);
  EXPECT_TRUE(reply.responses(0).allowed() && reply.responses(1).allowed());
  EXPECT_EQ(reply.responses(2).error().code(), grpc::INVALID_ARGUMENT);
  EXPECT_THAT(reply.responses(3).error().message(), HasSubstr("UTF-8"));
  EXPECT_EQ(reply.responses(4).limit(), "client");
}

TEST_P(Api, MessagesPastALimitAreRefusedWhole) {
  const std::string one = "requests {" + At("ana", 0) + "}";
  EXPECT_THAT(stubs_.Batch(Repeated(one, 4097)).status.error_message(), HasSubstr("4096"));
  const std::string method = "/sluice.v1.RateLimiter/BatchAllow";
  EXPECT_EQ(stubs_.Raw(method, "\x0a\x7f").error_code(), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(stubs_.Raw(method, std::string((4 << 20) + 1, 'x')).error_code(),
            grpc::RESOURCE_EXHAUSTED);
  const auto largest = stubs_.Batch(Repeated(one, 4096));
  ASSERT_EQ(largest->responses_size(), 4096);
  EXPECT_EQ(largest->responses(0).remaining(), 1);
}

TEST_F(Streams, AStreamAnswersInOrderAndOutlivesABadRequest) {
  const auto context = stubs_.Context();
  const auto stream = stubs_.limiter->StreamAllow(context.get());
  const std::string ana = "requests {" + At("ana", 0) + "}";
  for (const std::string& message : {ana + "requests {}", std::string(), ana + ana}) {
    ASSERT_TRUE(stream->Write(Parse<v1::StreamAllowRequest>(message)));
  }
  stream->WritesDone();
  std::string verdicts;
  for (v1::StreamAllowResponse reply; stream->Read(&reply); verdicts += '|') {
    for (const v1::AllowResponse& response : reply.responses()) {
      verdicts += response.has_error() ? 'e' : response.allowed() ? 'y' : 'n';
    }
  }
  EXPECT_EQ(verdicts, "ye||yn|");
  EXPECT_TRUE(stream->Finish().ok());
}

TEST_F(Streams, AStreamThatIsNotReadStopsBeingRead) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(3));
  const auto stream = stubs_.limiter->StreamAllow(&context);
  // Replies are several times the size of these requests, so the server could soon have gigabytes.
  const auto message = Parse<v1::StreamAllowRequest>(
      Repeated("requests { detail: true " + At("ana", 0) + "}", 4096));
  while (stream->Write(message)) {
  }
  EXPECT_EQ(stream->Finish().error_code(), grpc::DEADLINE_EXCEEDED);
  EXPECT_LT(stubs_.Status()->policies(0).refused(), 100 * 4096);
  EXPECT_TRUE(stubs_.Allow(At("bo", 0))->allowed());
}

TEST_P(Api, StatusCountsAndNamesTheMostRefused) {
  std::string batch = Repeated("requests {" + At("ana", 0) + "}", 52);
  for (int i = 0; i < 3000; ++i) batch += "requests { cost: 3 " + At(std::to_string(i), 0) + "}";
  ASSERT_TRUE(stubs_.Batch(batch).status.ok());
  const auto status = stubs_.Status();
  EXPECT_EQ(status->policies(0).allowed(), 2);
  EXPECT_EQ(status->policies(0).limits(0).refused(), 3050);
  EXPECT_EQ(status->store().kind(), "memory");
  ASSERT_EQ(status->most_refused_size(), 10);
  EXPECT_EQ(status->most_refused(0).client(), "ana");
  EXPECT_EQ(status->most_refused(0).refusals(), 50);
}

TEST_P(Api, HasHealth) {
  EXPECT_EQ(stubs_.Check()->status(), Health::SERVING);
  EXPECT_EQ(stubs_.Check("service: 'sluice.v1.RateLimiter'")->status(), Health::SERVING);
  EXPECT_EQ(stubs_.Check("service: 'nope'").code(), grpc::NOT_FOUND);
}

TEST_P(Api, TakesTracingMetadataAndTheLargestMessage) {
  stubs_.metadata["baggage"] = std::string(24 << 10, 'x');
  EXPECT_TRUE(stubs_.Allow(At("ana", 0))->allowed());
  const auto largest =
      stubs_.Batch(Repeated("requests {" + At(std::string(1000, 'x'), 0) + "}", 4096));
  EXPECT_EQ(largest->responses_size(), 4096) << largest.status.error_message();
}

TEST_P(Api, SaysWhyAMethodIsNotServedAndCountsTheCall) {
  const grpc::Status envoy =
      stubs_.Raw("/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit", "");
  EXPECT_EQ(envoy.error_code(), grpc::UNIMPLEMENTED);
  EXPECT_THAT(envoy.error_message(), HasSubstr("--envoy-config"));
  EXPECT_EQ(Metric(server_, R"(sluice_rejected_calls_total{cause="unknown_method"})"), 1);
  EXPECT_TRUE(Logs(server_, "calls were for no method"));
  for (const char* streaming : {"/sluice.v1.RateLimiter/StreamAllow", kReflect}) {
    const grpc::Status status = stubs_.Raw(streaming, "");
    EXPECT_EQ(status.error_code(), HasStreams() ? grpc::OK : grpc::UNIMPLEMENTED);
    EXPECT_TRUE(HasStreams() || status.error_message().ends_with("--listen"));
  }
}

TEST_F(Streams, ReflectionListsTheServices) {
  std::string services;
  ASSERT_TRUE(stubs_.Raw(kReflect, kListServices, &services).ok());
  for (const char* name : {"sluice.v1.RateLimiter", "sluice.v1.Admin", "grpc.health.v1.Health"}) {
    EXPECT_THAT(services, HasSubstr(name));
  }
}

}  // namespace
}  // namespace sluice::testing
