#include "service/store_choice.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/store/disk/backup_file.h"
#include "core/store/disk/disk_store.h"
#include "core/store/disk/recovery.h"
#include "core/store/memory/memory_store.h"
#include "core/store/redis/redis_store.h"
#include "core/store/redis/restore.h"
#include "service/policy_source.h"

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

// An error never quotes the file.
absl::StatusOr<std::string> ReadPassword(absl::string_view flag, const std::string& path) {
  constexpr size_t kMaxPasswordFileBytes = 4096;
  SLUICE_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxPasswordFileBytes));
  const absl::string_view password = absl::StripAsciiWhitespace(WithoutByteOrderMark(text));
  if (password.empty() || std::any_of(password.begin(), password.end(), absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError(
        absl::StrCat(flag, ": ", Printable(path), " must hold one line of UTF-8, the password"));
  }
  return std::string(password);
}

absl::StatusOr<RedisOptions> RedisOptionsOf(const ServerOptions& options) {
  RedisOptions redis = options.redis;
  redis.caller_clock = options.caller_clock;
  redis.login.password = Variable("SLUICE_STORE_PASSWORD");
  redis.sentinel_login.password = Variable("SLUICE_STORE_SENTINEL_PASSWORD");
  if (const absl::Status status = redis.SetUrl(options.store); !status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("--store: ", status.message()));
  }
  if (const std::string& file = options.redis_password_file; !file.empty()) {
    SLUICE_ASSIGN_OR_RETURN(redis.login.password, ReadPassword("--store-password-file", file));
  }
  if (const std::string& file = options.sentinel_password_file; !file.empty()) {
    SLUICE_ASSIGN_OR_RETURN(redis.sentinel_login.password,
                            ReadPassword("--store-sentinel-password-file", file));
  }
  // In redis://WORD@HOST the word may be a password, so this does not quote it.
  if (!redis.login.user.empty() && redis.login.password.empty()) {
    return absl::InvalidArgumentError(
        "--store: the URL has a user but no password: give --store-password-file, or set "
        "SLUICE_STORE_PASSWORD");
  }
  if (!redis.sentinel_login.user.empty() && redis.sentinel_login.password.empty()) {
    return absl::InvalidArgumentError(
        "--store-sentinel-user needs --store-sentinel-password-file, or "
        "SLUICE_STORE_SENTINEL_PASSWORD");
  }
  if (redis.primary_name.empty() &&
      !(options.sentinel_password_file + redis.sentinel_login.user).empty()) {
    return absl::InvalidArgumentError("the flags for Sentinel need --store redis+sentinel://...");
  }
  return redis;
}

// Redis has no cap of ours, so no counter is left out.
absl::Status Restore(ReadableDirectory& backup, const RedisOptions& redis, const Clock* clock,
                     const PolicySet& policies) {
  SLUICE_ASSIGN_OR_RETURN(const std::optional<Manifest> stored, ReadManifest(backup));
  const Manifest manifest = stored.value_or(Manifest());
  MemoryStore memory({.clock = clock}, manifest.key, nullptr);
  SLUICE_RETURN_IF_ERROR(Recover(backup, manifest, policies, clock, memory).status());
  return RestoreIntoRedis(redis, memory.tables(), manifest.key, policies);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const ServerOptions& options, const Clock& clock,
                                                 const PolicySet& policies) {
  const MemoryOptions memory = {.clock = options.caller_clock ? nullptr : &clock,
                                .max_bytes = options.max_memory,
                                .sweep_in_background = true};
  std::unique_ptr<ReadableDirectory> backup;
  if (!options.restore.empty()) {
    SLUICE_ASSIGN_OR_RETURN(backup, OpenBackupFile(options.restore));
    Log(LogLevel::kInfo, absl::StrCat("restoring ", options.restore));
  }
  std::string store = options.store;
  if (absl::EqualsIgnoreCase(store, "memory") || (store.empty() && options.caller_clock)) {
    if (backup)
      return absl::InvalidArgumentError("--restore needs a directory or Redis as --store");
    Log(LogLevel::kInfo, "state is in memory only, and a restart forgets it");
    return std::make_unique<MemoryStore>(memory);
  }
  if (IsRedisUrl(store)) {
    SLUICE_ASSIGN_OR_RETURN(const RedisOptions redis, RedisOptionsOf(options));
    if (backup) SLUICE_RETURN_IF_ERROR(Restore(*backup, redis, memory.clock, policies));
    SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<Store> shared, OpenRedisStore(redis));
    Log(LogLevel::kInfo, "state is kept in " + redis.Describe());
    return shared;
  }
  // Taking "cache:6379" for a directory would leave each replica with a limit of its own.
  if (absl::StrContains(store.substr(0, store.find('/')), ':')) {
    return absl::InvalidArgumentError(
        "--store takes memory, a directory, or a URL that starts with redis://, rediss:// or "
        "redis+sentinel://");
  }
  if (store.empty()) {
    SLUICE_ASSIGN_OR_RETURN(store, DefaultDirectory());
  }
  SLUICE_ASSIGN_OR_RETURN(std::unique_ptr<Directory> directory, OpenDirectory(store));
  SLUICE_ASSIGN_OR_RETURN(
      auto disk,
      DiskStore::Open(std::move(directory), {.memory = memory, .backup = backup.get()}, policies));
  Log(LogLevel::kInfo, absl::StrCat("state is kept in ", store));
  const auto counted = disk->Limits();
  std::vector<LimitName> names;
  names.reserve(counted.size());
  for (const auto& limit : counted) names.push_back(limit->name());
  LogDroppedLimits(names, policies);
  return disk;
}

}  // namespace sluice
