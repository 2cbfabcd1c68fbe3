#ifndef SLUICE_TESTS_FUZZ_TARGETS_FUZZED_SERVER_H_
#define SLUICE_TESTS_FUZZ_TARGETS_FUZZED_SERVER_H_

#include <memory>
#include <string>
#include <vector>

#include "core/store/memory/memory_store.h"
#include "service/api/methods.h"
#include "service/http/router.h"
#include "tests/support/manual_clock.h"

namespace sluice::testing {

// The server's routes with no listener, under the policies and rules of the policy loader's seeds.
class FuzzedServer final : public HttpThread {
 public:
  // The bits of `choices` pick the clock, and whether there is any memory to spare.
  explicit FuzzedServer(char choices);
  // Throws if a call is still counted.
  void Finish();

  Gatherer& gatherer() override { return gatherer_; }
  const std::string& date() const override { return date_; }
  void Deliver(HttpExchange& exchange) override { exchange.Respond(); }

  ManualClock clock;
  Limiter limiter;
  Handler handler;
  const std::vector<Method> methods = Methods(handler, EnvoyMode::kEnforce);
  const Access access{{}};
  Router router{access, "127.0.0.1:80"};

 private:
  Gatherer gatherer_{handler};
  const std::string date_ = "today";
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_FUZZ_TARGETS_FUZZED_SERVER_H_
