#include "client/bench/library_load.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "client/bench/client_names.h"
#include "core/base/status_macros.h"

namespace sluice::bench {
namespace {

// A sleep overshoots, which would count as the server's latency, so the end of the wait is a spin.
void AwaitTurn(Clock::time_point due) {
  std::this_thread::sleep_until(due - std::chrono::microseconds(200));
  while (Clock::now() < due) std::this_thread::yield();
}

Client::Request NextRequest(const Plan& plan, ClientNames& names) {
  Client::Request request = {.policy = plan.policy};
  names.Next(request.client);
  return request;
}

Clock::time_point RecordOutcome(Run& run, Clock::time_point due,
                                const absl::StatusOr<Client::Decision>& outcome) {
  Counts counts;
  ++(!outcome.ok() ? counts.errors : outcome->allowed ? counts.allowed : counts.refused);
  return run.Record(due, counts, outcome.status());
}

void CallBlocking(Run& run, Client& client) {
  ClientNames names(run.plan().clients, run.plan().distribution);
  while (const std::optional<Clock::time_point> due = run.NextDue(Clock::now())) {
    AwaitTurn(*due);
    RecordOutcome(run, *due, client.Allow(NextRequest(run.plan(), names)));
  }
}

// Keeps up to the plan's number of asynchronous calls in flight, as an application's thread would:
// it makes them one by one, and the library's thread reports each answer.
class AsyncCaller {
 public:
  explicit AsyncCaller(Run& run) : run_(run), free_(run.plan().in_flight) {}

  void Call(Client& client) {
    ClientNames names(run_.plan().clients, run_.plan().distribution);
    int64_t held = 0;
    for (;; --held) {
      if (held == 0) held = TakeFreePlaces();
      const Clock::time_point now = Clock::now();
      const std::optional<Clock::time_point> due = run_.NextDue(now);
      if (!due) break;
      if (*due > now) AwaitTurn(*due);
      client.AllowAsync(NextRequest(run_.plan(), names),
                        [this, from = *due](const absl::StatusOr<Client::Decision>& outcome) {
                          RecordOutcome(run_, from, outcome);
                          FreePlace();
                        });
    }
    while (held < run_.plan().in_flight) held += TakeFreePlaces();
  }

 private:
  int64_t TakeFreePlaces() {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [this] { return free_ > 0; });
    return std::exchange(free_, 0);
  }

  void FreePlace() {
    const std::lock_guard lock(mutex_);
    if (++free_ == 1) freed_.notify_one();
  }

  Run& run_;
  std::mutex mutex_;
  std::condition_variable freed_;
  int64_t free_;
};

}  // namespace

absl::Status LoadThroughLibrary(Run& run) {
  const Plan& plan = run.plan();
  std::deque<Client> clients;
  for (int64_t i = 0; i < plan.connections; ++i) {
    SLUICE_ASSIGN_OR_RETURN(Client client, Client::Create(plan.server));
    client.RetryAfter({.client = "warm-up", .policy = plan.policy}).IgnoreError();
    clients.push_back(std::move(client));
  }

  run.Start();
  std::vector<std::thread> threads;
  for (Client& client : clients) {
    if (plan.mode == Mode::kClient) {
      threads.emplace_back([&] { AsyncCaller(run).Call(client); });
      continue;
    }
    for (int64_t i = 0; i < plan.in_flight; ++i) {
      threads.emplace_back([&] { CallBlocking(run, client); });
    }
  }
  for (std::thread& thread : threads) thread.join();
  return absl::OkStatus();
}

}  // namespace sluice::bench
