#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/store/disk/manifest.h"
#include "core/store/disk/segment.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/engine/fake_disk.h"
#include "tests/support/engine/format_sample.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

// The format sample's files, so that its key makes the inputs' counters those of known clients.
std::shared_ptr<FakeDisk> SampleDisk() {
  auto disk = std::make_shared<FakeDisk>();
  for (const std::string& name :
       {std::string("sluice.manifest"), SegmentName(2), SegmentName(3), SegmentName(4)}) {
    disk->files[name] =
        std::make_shared<FakeDisk::File>(FakeDisk::File{Contents(kFormatSample + ("/" + name))});
  }
  return disk;
}

// Puts payloads, properly framed, in place of a segment's own.
void Reframe(absl::string_view payloads, std::string& segment) {
  segment.resize(Segment::kHeaderBytes);
  for (const absl::string_view payload : absl::StrSplit(payloads, kFuzzSeparator)) {
    const Frame frame(payload);
    const size_t end = segment.size() + frame.size();
    const uint64_t header = frame.HeaderIn(4);
    segment.append(reinterpret_cast<const char*>(&header), sizeof header);
    segment.append(payload.data(), payload.size());
    segment.resize(end);
  }
}

}  // namespace

bool FuzzStateReader(absl::string_view input) {
  static const std::shared_ptr<FakeDisk> sample = SampleDisk();
  const std::shared_ptr<FakeDisk> disk = sample->Copy();
  if (absl::StartsWith(input, "SLUICE")) {
    disk->files[SegmentName(2)]->bytes = std::string{input};
  } else {
    Reframe(input, disk->files[SegmentName(4)]->bytes);
  }

  const auto before = disk->Contents();
  auto opened = OpenOn(disk);
  Require(opened.ok() || disk->Contents() == before, "a start that failed changed a file");
  if (!opened.ok()) return false;
  DiskStore& store = **opened;
  Driver driver(SamplePolicies(), *std::move(opened));
  Call call = {
      {{.client = "ana"}, {.client = "partner"}, {.client = "di"}}, 0, Action::kAllow, true};
  driver.Decide(call);
  driver.Adjust("cy", kMinute, 3);
  driver.Adjust("ana", kMinute, -1);

  Require(store.Compact().ok(), "a snapshot failed");
  call.action = Action::kPeek;
  Require(
      Driver(SamplePolicies(), OpenOn(disk->Copy()).value()).Decide(call) == driver.Decide(call),
      "a restart changed a decision");
  return true;
}

}  // namespace sluice::testing
