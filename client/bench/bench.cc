#include "client/bench/bench.h"

#include <future>

#include "client/bench/client_names.h"
#include "client/bench/library_load.h"
#include "client/bench/stub_load.h"
#include "core/base/status_macros.h"

namespace sluice::bench {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{250};

// Finds a wrong address, credential or policy before the load does.
absl::Status Probe(const Plan& plan) {
  SLUICE_ASSIGN_OR_RETURN(Client client, Client::Create(plan.server));
  Client::Request request = {.policy = plan.policy};
  ClientNames(plan.clients, plan.distribution).Next(request.client);
  const absl::Status status = client.RetryAfter(request).status();
  return absl::IsUnimplemented(status) ? absl::OkStatus() : status;
}

absl::Status Load(Run& run) {
  const Mode mode = run.plan().mode;
  if (mode == Mode::kClient || mode == Mode::kBlocking) return LoadThroughLibrary(run);
  LoadThroughStub(run);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Results> Bench(const Plan& plan,
                              const std::function<void(const Results&)>& progress) {
  SLUICE_RETURN_IF_ERROR(Probe(plan));
  Run run(plan);
  std::future<absl::Status> load = std::async(std::launch::async, [&] { return Load(run); });
  while (load.wait_for(kProgressInterval) == std::future_status::timeout) progress(run.results());
  SLUICE_RETURN_IF_ERROR(load.get());
  Results results = run.results();
  if (results.counts.decisions() == 0) SLUICE_RETURN_IF_ERROR(results.first_error);
  return results;
}

}  // namespace sluice::bench
