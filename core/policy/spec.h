// Policies as their author states them. PolicySet::Create checks them and makes them fast to use.

#ifndef SLUICE_CORE_POLICY_SPEC_H_
#define SLUICE_CORE_POLICY_SPEC_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/algorithms/algorithm.h"

namespace sluice {

inline constexpr char kDefaultPolicy[] = "default";

// Whether a limit has a counter for each client, or one for all.
enum class Scope : uint8_t { kClient, kService };

// What to answer when a shared store fails.
enum class OnStoreError : uint8_t { kFail, kAllow, kRefuse };

struct LimitSpec {
  std::string name;
  Settings settings;
  Scope scope = Scope::kClient;
  bool shadow = false;
};

struct OverrideSpec {
  struct Change {
    std::string limit;
    // The limit's whole settings for these clients, or none for `unlimited`. A service-wide limit
    // has one counter, so it can only be lifted.
    std::optional<Settings> settings;
  };

  // Names or, under `ip_prefix`, addresses and CIDR ranges.
  std::vector<std::string> clients;
  std::vector<Change> changes;
};

// How many leading bits of an address make one client.
struct IpPrefix {
  int v4 = 32;
  int v6 = 64;
};

struct PolicySpec {
  std::string name;
  std::vector<LimitSpec> limits;
  std::vector<OverrideSpec> overrides;  // The first match wins.
  std::optional<IpPrefix> ip_prefix;
  OnStoreError on_store_error = OnStoreError::kFail;
  bool implicit = false;  // Nobody wrote it, so the status leaves it out until it is used.
};

// The limits named "client" and "service" that the server's four limit flags stand for.
LimitSpec ClientBucket(int64_t burst, Micros refill_every);
LimitSpec ServiceWindow(int64_t limit, Micros window);

}  // namespace sluice

#endif  // SLUICE_CORE_POLICY_SPEC_H_
