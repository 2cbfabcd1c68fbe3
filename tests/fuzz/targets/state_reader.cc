#include <xxhash.h>

#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/store/disk/manifest.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/engine/fake_disk.h"
#include "tests/support/engine/samples.h"

namespace sluice::testing {
namespace {

constexpr size_t kFormat1HeaderBytes = 24;

// Adds payloads, properly framed, to log `number` of either format.
void AddFrames(absl::string_view payloads, bool is_format_1, uint64_t number, std::string& log) {
  for (const absl::string_view payload : absl::StrSplit(payloads, kFuzzSeparator)) {
    const uint64_t hash = is_format_1
                              ? XXH3_64bits(payload.data(), payload.size()) ^ number
                              : XXH3_64bits_withSeed(payload.data(), payload.size(), number);
    const uint64_t header = hash << 32 | payload.size();
    log.append(reinterpret_cast<const char*>(&header), sizeof header);
    log.append(payload.data(), payload.size());
    if (is_format_1) log.append(-payload.size() % 8, '\0');
  }
}

// A sample with the input in it. The sample's key makes the input's counters those of known
// clients.
std::shared_ptr<FakeDisk> DiskWith(absl::string_view input) {
  static const std::shared_ptr<FakeDisk> format_1 = FakeDisk::Of(SamplePath("format_1"));
  static const std::shared_ptr<FakeDisk> format_2 = FakeDisk::Of(SamplePath("format_2"));
  const bool is_format_1 = !absl::StartsWith(input, "SLUICEF2") && !absl::StartsWith(input, "2");
  std::shared_ptr<FakeDisk> disk = (is_format_1 ? format_1 : format_2)->Copy();
  if (absl::StartsWith(input, "SLUICE")) {
    disk->files[LogName(is_format_1 ? 2 : 1)]->bytes = std::string{input};
  } else if (is_format_1) {
    std::string& log = disk->files[LogName(4)]->bytes;
    log.resize(kFormat1HeaderBytes);
    AddFrames(input, is_format_1, 4, log);
  } else {
    AddFrames(input.substr(1), is_format_1, 1, disk->files[LogName(1)]->bytes);
  }
  return disk;
}

}  // namespace

bool FuzzStateReader(absl::string_view input) {
  static const std::vector<PolicySpec> policies = [] {
    std::vector<PolicySpec> both = SamplePolicies();
    both.push_back(FirstSamplePolicies()[0]);
    return both;
  }();
  const std::shared_ptr<FakeDisk> disk = DiskWith(input);
  const auto before = disk->Contents();
  auto opened = OpenOn(disk);
  Require(opened.ok() || disk->Contents() == before, "a start that failed changed a file");
  if (!opened.ok()) return false;
  DiskStore& store = **opened;
  Driver driver(policies, *std::move(opened));
  Call call = {{{.client = "ana"}, {.client = "partner"}, {"quota", "acme"}, {"crowd", "c0"}},
               0,
               Action::kAllow,
               true};
  driver.Decide(call);
  driver.Decide({{{.client = "cy", .cost = 3}}, kMinute, Action::kAdjust});
  driver.Decide({{{"quota", "acme", -1}}, kMinute, Action::kAdjust});

  Require(store.Compact().ok(), "a snapshot failed");
  call.action = Action::kPeek;
  Require(Driver(policies, OpenOn(disk->Copy()).value()).Decide(call) == driver.Decide(call),
          "a restart changed a decision");
  return true;
}

}  // namespace sluice::testing
