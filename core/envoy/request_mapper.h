// One ShouldRateLimit call in the limiter's terms: descriptors become charges, and the decision
// becomes a status for each descriptor.

#ifndef SLUICE_CORE_ENVOY_REQUEST_MAPPER_H_
#define SLUICE_CORE_ENVOY_REQUEST_MAPPER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/decision/batch.h"
#include "core/envoy/rules.h"

namespace sluice::envoy {

// A limit that a descriptor brings with it, in place of any rule's.
struct RequestedLimit {
  uint32_t requests_per_unit = 0;
  int unit = 0;  // As on the wire.
};

struct Descriptor {
  absl::InlinedVector<Entry, 4> entries;
  std::optional<RequestedLimit> limit;
  std::optional<uint64_t> hits_addend;
  bool is_negative_hits = false;
};

struct Query {
  absl::string_view domain;
  absl::InlinedVector<Descriptor, 4> descriptors;
  uint32_t hits_addend = 0;
};

struct DescriptorStatus {
  bool over_limit = false;
  // The rule that counted the descriptor. If it is null, only `remaining` means anything.
  const Rule* rule = nullptr;
  uint32_t requests_per_unit = 0;
  uint32_t remaining = 0;
  int64_t seconds_until_reset = 0;  // Rounded up, because Envoy drops fractions.
};

struct Verdict {
  bool over_limit = false;
  absl::InlinedVector<DescriptorStatus, 4> statuses;
};

// Must stay where it is, and the rules must live, until the verdict has been read.
class RequestMapper {
 public:
  // Matches the query's descriptors and adds to the batch, which gets nothing if no rule counts.
  absl::Status Prepare(const RuleSet& rules, const Query& query, Batch& batch);

  // The verdict, from the decisions on what was added.
  absl::StatusOr<Verdict> Conclude(absl::Span<const Decision> decisions) const;

 private:
  struct Match {
    const Rule* rule = nullptr;
    std::string client;
    std::optional<int64_t> requested_limit;
    // Where its charge is among those that were added.
    size_t request = 0;
    size_t charge = 0;
    bool is_refund = false;

    bool counts() const { return rule != nullptr && rule->unit != nullptr; }
  };

  static absl::Status Find(const Domain& domain, const Descriptor& descriptor, Match& match);
  void DropReplaced();
  absl::Status AddCharges(const Query& query, Action action, Batch& batch);
  static DescriptorStatus StatusOf(const Match& match, const Decision& decision);

  size_t first_request_ = 0;
  absl::InlinedVector<Match, 4> matches_;  // One for each descriptor.
};

}  // namespace sluice::envoy

#endif  // SLUICE_CORE_ENVOY_REQUEST_MAPPER_H_
