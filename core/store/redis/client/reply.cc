#include "core/store/redis/client/reply.h"

#include <hiredis/hiredis.h>

#include "absl/strings/numbers.h"

namespace sluice::redis {

bool Reply::is_error() const { return reply_ != nullptr && reply_->type == REDIS_REPLY_ERROR; }

absl::string_view Reply::text() const {
  return reply_ == nullptr ? absl::string_view() : absl::string_view(reply_->str, reply_->len);
}

int64_t Reply::number() const {
  if (reply_ != nullptr && reply_->type == REDIS_REPLY_INTEGER) return reply_->integer;
  int64_t number = 0;
  return absl::SimpleAtoi(text(), &number) ? number : 0;
}

size_t Reply::size() const { return reply_ == nullptr ? 0 : reply_->elements; }

Reply Reply::operator[](size_t i) const { return Reply(i < size() ? reply_->element[i] : nullptr); }

Reply Reply::Field(absl::string_view name) const {
  size_t i = 0;
  while (i < size() && (*this)[i].text() != name) i += 2;
  return (*this)[i + 1];
}

}  // namespace sluice::redis
