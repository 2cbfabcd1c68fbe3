#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_REPLY_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_REPLY_H_

#include <cstddef>
#include <cstdint>

#include "absl/strings/string_view.h"

struct redisReply;

namespace sluice::redis {

// A view of what Redis answered. A part that is missing or of another type reads as empty.
class Reply {
 public:
  explicit Reply(const redisReply* reply) : reply_(reply) {}

  bool is_error() const;
  // Of a string, a status or an error.
  absl::string_view text() const;
  // An integer, or a string that spells one.
  int64_t number() const;

  size_t size() const;
  Reply operator[](size_t i) const;
  // The value after `name` in an array of names and values.
  Reply Field(absl::string_view name) const;

 private:
  const redisReply* reply_;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_REPLY_H_
