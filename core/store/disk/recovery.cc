#include "core/store/disk/recovery.h"

#include "absl/strings/str_cat.h"
#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/store/disk/format_1.h"
#include "core/store/disk/replayer.h"
#include "core/store/disk/table_filler.h"

namespace sluice {

absl::StatusOr<std::shared_ptr<SettingsHistory>> Recover(ReadableDirectory& directory,
                                                         const Manifest& manifest,
                                                         const PolicySet& policies,
                                                         const Clock* clock, MemoryStore& memory) {
  auto history = std::make_shared<SettingsHistory>();
  {
    TableFiller filler(memory);
    SLUICE_RETURN_IF_ERROR(manifest.version == kDiskFormatVersion
                               ? Replay(directory, manifest, filler, *history)
                               : ReadFormat1(directory, manifest, policies, filler));
  }
  CounterTables& tables = memory.tables();
  if (clock != nullptr) {
    const Micros now = clock->Now();
    if (const Micros ahead = tables.latest() - now; ahead > 0) {
      Log(LogLevel::kWarning, absl::StrCat("the stored state is ", FormatDuration(ahead),
                                           " ahead of the clock, so its times are moved back"));
      tables.RewindTo(now);
      history->Rewind(ahead);
    }
    tables.Advance(now);
  }
  memory.FitToCap();
  return history;
}

}  // namespace sluice
