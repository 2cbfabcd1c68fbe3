#ifndef SLUICE_CORE_STORE_REDIS_UNDOER_H_
#define SLUICE_CORE_STORE_REDIS_UNDOER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/store/redis/client/client.h"
#include "core/store/redis/key_layout.h"
#include "core/store/redis/recent_refusals.h"
#include "core/store/redis/script_call.h"

namespace sluice::redis {

// The key under which a script call notes the charges that may have to be undone.
struct Receipt {
  size_t group;
  std::string key;
  // The call may yet arrive, so the key must stay to stop it.
  bool is_in_doubt = false;
};

// A receipt and one of its entries are the id of an undo, so repeating that does no harm.
struct Undo {
  std::shared_ptr<Receipt> receipt;
  uint32_t entry;
  Target target;
  bool whole;  // Or else it leaves what a refused request is charged.
};

// Undoes charges, whether or not their call was ever heard of again, and repeats that until Redis
// confirms it. Not thread-safe.
class Undoer {
 public:
  // The references must outlive it. A refusal that an undone charge may have caused is forgotten.
  Undoer(const EventLoop& loop, Client& client, const KeyLayout& layout, RecentRefusals& refusals);

  // Its key is deleted once nothing holds it.
  std::shared_ptr<Receipt> NewReceipt(size_t group);

  // Calls `on_tried` once each has been confirmed or has failed for the first time.
  void Send(std::vector<Undo> undos, std::optional<Micros> earliest,
            std::function<void()> on_tried);
  // Deletes the receipts that are done with.
  void Flush();

  // The calls that Redis is yet to confirm.
  size_t unconfirmed() const { return unconfirmed_; }

 private:
  struct Call {
    std::shared_ptr<Receipt> receipt;
    Command command;
    Micros give_up_at;
    std::vector<CounterId> counters;
  };

  void Try(const std::shared_ptr<Call>& call, const std::function<void()>& on_tried);

  const EventLoop& loop_;
  Client& client_;
  const KeyLayout& layout_;
  RecentRefusals& refusals_;
  const std::string server_id_;
  uint64_t receipts_ = 0;
  const std::shared_ptr<std::vector<Receipt>> done_with_ = std::make_shared<std::vector<Receipt>>();
  ScriptCall script_call_;
  size_t unconfirmed_ = 0;
  std::vector<std::shared_ptr<Call>> failed_;
  Timer retry_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_UNDOER_H_
