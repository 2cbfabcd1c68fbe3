#include "service/resources.h"

#include <gtest/gtest.h>

#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

TEST(Resources, TheDefaultsFollowTheTightestControlGroup) {
  const TempDir root;
  root.Write("proc/self/cgroup", "1:name=old:/x\n0::/pod/container\n");
  root.Write("sys/fs/cgroup/pod/memory.max", "536870912\n");
  root.Write("sys/fs/cgroup/pod/cpu.max", "max 100000\n");
  root.Write("sys/fs/cgroup/pod/container/memory.max", "max\n");
  root.Write("sys/fs/cgroup/pod/container/cpu.max", "50000 100000\n");
  ServerOptions options;
  FitToResources(ReadResources(root.path()), options);
  EXPECT_EQ(options.threads, 1);
  EXPECT_EQ(options.max_memory, 256 << 20);
  EXPECT_EQ(options.max_call_memory, 32 << 20);
}

TEST(Resources, WithNoLimitsTheDefaultsAreTheUsualOnesAndFlagsStand) {
  ServerOptions options;
  FitToResources({}, options);
  EXPECT_EQ(options.threads, 16);
  EXPECT_EQ(options.max_memory, 1 << 30);
  EXPECT_EQ(options.max_connections, 10'000);
  FitToResources({.cores = 1, .memory_bytes = 1 << 20}, options);
  EXPECT_EQ(options.threads, 16);
  EXPECT_EQ(options.max_memory, 1 << 30);
}

}  // namespace
}  // namespace sluice::testing
