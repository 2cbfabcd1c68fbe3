#ifndef SLUICE_CORE_LIMITER_RESOLVER_H_
#define SLUICE_CORE_LIMITER_RESOLVER_H_

#include <cstddef>

#include "absl/status/status.h"
#include "core/decision/batch.h"

namespace sluice {

inline constexpr absl::string_view kTooManyCharges =
    "also: a request holds at most 64 charges, its own included";
static_assert(kMaxCharges == 64);

// Which client names are valid. Over the network an empty one is nearly always a forgotten field.
enum class ClientNames { kBounded, kAny };

// Validates a batch's requests, and turns their charges into checks under the batch's policies.
class Resolver {
 public:
  Resolver(Batch& batch, bool caller_time, ClientNames names)
      : batch_(batch), caller_time_(caller_time), names_(names) {}

  // Gives each request a decision that holds its checks, or else an error.
  void ResolveAll();

 private:
  // Each returns false, having set the error, if the current request is invalid.
  bool Resolve();
  bool FitsInBatch();
  bool ValidateTime();
  bool ValidateCharge(size_t index, const Charge& charge, const Policy* policy);
  bool ResolveCharge(size_t index, const Charge& charge);
  template <typename... Parts>
  bool Reject(const Parts&... parts);

  // The request's check on this counter, which is new unless an earlier charge met it.
  Check& CheckOn(size_t index, const Limit& limit, absl::string_view client);

  Batch& batch_;
  const bool caller_time_;
  const ClientNames names_;
  size_t detailed_checks_ = 0;

  // The current request, its decision, and where its checks begin.
  const Request* request_ = nullptr;
  Decision* decision_ = nullptr;
  size_t first_check_ = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_LIMITER_RESOLVER_H_
