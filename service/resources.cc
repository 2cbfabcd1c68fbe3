#include "service/resources.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "service/call_budget.h"

namespace sluice {
namespace {

constexpr int64_t kMostDefaultThreads = 16;
constexpr int64_t kDefaultMaxMemory = int64_t{1} << 30;
// For the store, reloads, the metrics listener and the libraries; and for each pair of threads.
constexpr int64_t kSpareDescriptors = 64 + kMetricsConnections;
constexpr int64_t kDescriptorsPerThread = 6;

// A file that is missing or says "max" sets no limit.
void ApplyControlGroup(const std::filesystem::path& group, Resources& resources) {
  if (int64_t bytes = 0; std::ifstream(group / "memory.max") >> bytes) {
    resources.memory_bytes = std::min(resources.memory_bytes, bytes);
  }
  if (int64_t quota = 0, period = 0;
      std::ifstream(group / "cpu.max") >> quota >> period && period > 0) {
    resources.cores = std::min(resources.cores, (quota + period - 1) / period);
  }
}

}  // namespace

Resources ReadResources(const std::string& root) {
  Resources resources;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) resources.cores = CPU_COUNT(&cores);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  resources.descriptors = static_cast<int64_t>(std::min<rlim_t>(files.rlim_cur, INT32_MAX));

  std::filesystem::path group = root + "/sys/fs/cgroup";
  ApplyControlGroup(group, resources);
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const auto& name : std::filesystem::path(line.substr(4)))
      ApplyControlGroup(group /= name, resources);
  }
  return resources;
}

void FitToResources(const Resources& resources, ServerOptions& options) {
  if (options.threads == 0)
    options.threads = std::clamp<int64_t>(resources.cores, 1, kMostDefaultThreads);
  if (options.max_memory == 0) {
    options.max_memory = std::clamp(resources.memory_bytes / 2, kLeastMaxMemory, kDefaultMaxMemory);
  }
  if (options.max_call_memory == 0) {
    options.max_call_memory =
        std::clamp(resources.memory_bytes / 16, kLeastMaxCallMemory, CallBudget::kDefaultBytes);
  }

  int64_t& http = options.http.listener.max_connections;
  const int64_t wanted = options.max_connections + (options.http.listen.empty() ? 0 : http);
  const int64_t room =
      resources.descriptors - kSpareDescriptors - kDescriptorsPerThread * options.threads;
  if (wanted <= room) return;
  for (int64_t* cap : {&options.max_connections, &http})
    *cap = std::max<int64_t>(1, *cap * room / wanted);
  Log(room < 1000 ? LogLevel::kWarning : LogLevel::kInfo,
      absl::StrCat("the limit of ", FormatCount(resources.descriptors),
                   " open files leaves room for ", FormatCount(std::max<int64_t>(1, room)),
                   " connections in all: raise it for more"));
}

}  // namespace sluice
