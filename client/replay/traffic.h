#ifndef SLUICE_CLIENT_REPLAY_TRAFFIC_H_
#define SLUICE_CLIENT_REPLAY_TRAFFIC_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/replay/client_index.h"
#include "client/replay/entry.h"
#include "client/replay/json_format.h"
#include "client/replay/line_reader.h"
#include "client/replay/log_time.h"
#include "client/replay/report.h"
#include "core/units.h"

namespace sluice::replay {

// Servers log a request when it ends. A line may be this much older than one before it in its file.
inline constexpr Micros kMaxLateness = 5 * kMinute;

struct Progress {
  int64_t lines = 0;
  int64_t bytes_read = 0;
  std::optional<int64_t> total_bytes;
};

// The requests of several logs as one stream in time order, with ties in their file's order. It
// holds the clients' names and the last kMaxLateness of requests.
class Traffic {
 public:
  Traffic(std::vector<LineReader> logs, const JsonFields& fields);

  using Receiver = absl::FunctionRef<void(absl::Span<const Visit>)>;

  // Reads on a little, and hands over the visits that no later line can precede.
  absl::Status Advance(Receiver receive);
  bool ended() const { return logs_.empty(); }

  const ClientIndex& clients() const { return clients_; }
  const LogReport& report() const { return report_; }
  Progress progress() const;

 private:
  struct Source {
    LineReader lines;
    Micros newest = 0;
  };

  std::vector<Source>::iterator Hindmost();
  absl::StatusOr<Entry> Parse(absl::string_view line);
  void Take(Source& source, absl::string_view line);
  void Release(Micros before, Receiver receive);

  std::vector<Source> logs_;  // Those that have lines left.
  const bool json_only_;
  JsonFormat json_;
  TimeParser times_;
  ClientIndex clients_;
  std::map<int64_t, std::vector<Visit>> held_by_second_;
  LogReport report_;
  std::optional<int64_t> total_bytes_ = 0;
  int64_t bytes_of_ended_logs_ = 0;
};

}  // namespace sluice::replay

#endif  // SLUICE_CLIENT_REPLAY_TRAFFIC_H_
