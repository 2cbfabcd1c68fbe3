#ifndef SLUICE_TESTS_CORE_STORE_DISK_RIG_H_
#define SLUICE_TESTS_CORE_STORE_DISK_RIG_H_

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/store/disk/disk_store.h"
#include "tests/support/engine/driver.h"
#include "tests/support/engine/fake_disk.h"

namespace sluice::testing {

inline std::vector<PolicySpec> TwoLimits() {
  return DefaultPolicy({ClientBucket(1000, kHour), ServiceWindow(5000, kDay)});
}

inline DiskStore& StoreOf(Driver& driver) {
  return static_cast<DiskStore&>(driver.limiter().store());
}

// A limiter on a fake disk, with no threads.
class Disk : public ::testing::Test {
 protected:
  // Accepts `count` requests from ten clients, each at a time of its own.
  void Spend(int count) {
    for (int i = 0; i < count; ++i, ++answered_) {
      ASSERT_TRUE(driver_.Allow("c" + std::to_string(answered_ % 10), answered_).allowed);
    }
  }

  // How many requests a server that starts on `disk` counts, by the service and by the clients.
  static std::pair<int64_t, int64_t> Counted(const std::shared_ptr<FakeDisk>& disk) {
    Driver restarted(TwoLimits(), OpenOn(disk).value());
    std::pair<int64_t, int64_t> counted;
    for (int i = 0; i < 10; ++i) {
      const std::string client = "c" + std::to_string(i);
      const Answer answer = restarted.Decide({{{.client = client}}, 0, Action::kPeek, true});
      counted.first = 5000 - answer.limits[1].remaining;
      counted.second += 1000 - answer.limits[0].remaining;
    }
    return counted;
  }
  static std::pair<int64_t, int64_t> Both(int64_t count) { return {count, count}; }

  std::shared_ptr<FakeDisk> disk_ = std::make_shared<FakeDisk>();
  Driver driver_{TwoLimits(), OpenOn(disk_).value()};
  int64_t answered_ = 0;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CORE_STORE_DISK_RIG_H_
