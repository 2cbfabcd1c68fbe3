#include "service/store_choice.h"

#include <cstdlib>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/log.h"
#include "core/status_macros.h"
#include "core/store/disk/disk_store.h"
#include "core/store/memory/memory_store.h"

namespace sluice {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

absl::StatusOr<std::string> DefaultDirectory() {
  // systemd lists a unit's directories with colons between them.
  const std::string systemd = Variable("STATE_DIRECTORY");
  if (!systemd.empty()) return systemd.substr(0, systemd.find(':'));
  const std::string state_home = Variable("XDG_STATE_HOME");
  if (absl::StartsWith(state_home, "/")) return state_home + "/sluice";
  const std::string home = Variable("HOME");
  if (!home.empty()) return home + "/.local/state/sluice";
  return absl::FailedPreconditionError(
      "HOME is not set, so there is no place for the state: give --store DIRECTORY");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const ServerOptions& options, const Clock& clock) {
  const MemoryOptions memory = {.clock = options.caller_clock ? nullptr : &clock,
                                .max_bytes = options.max_memory,
                                .sweep_in_background = true};
  std::string store = options.store;
  if (absl::EqualsIgnoreCase(store, "memory") || (store.empty() && options.caller_clock)) {
    Log(LogLevel::kInfo, "state is in memory only, and a restart forgets it");
    return std::make_unique<MemoryStore>(memory);
  }
  if (absl::StrContains(store, ":/")) {
    return absl::InvalidArgumentError("--store takes memory or a directory");
  }
  if (store.empty()) {
    SLUICE_ASSIGN_OR_RETURN(store, DefaultDirectory());
  }
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<Directory> directory, OpenDirectory(store));
  SLUICE_ASSIGN_OR_RETURN(auto disk, DiskStore::Open(std::move(directory), {.memory = memory}));
  Log(LogLevel::kInfo, absl::StrCat("state is kept in ", store));
  return disk;
}

}  // namespace sluice
