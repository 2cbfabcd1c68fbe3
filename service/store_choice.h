#ifndef SLUICE_SERVICE_STORE_CHOICE_H_
#define SLUICE_SERVICE_STORE_CHOICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "core/base/clock.h"
#include "core/store/store.h"
#include "service/options.h"

namespace sluice {

// Opens the store that --store names, or the default one, to serve `policies`. `clock` must outlive
// it.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(const ServerOptions& options, const Clock& clock,
                                                 const PolicySet& policies);

}  // namespace sluice

#endif  // SLUICE_SERVICE_STORE_CHOICE_H_
