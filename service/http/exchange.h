#ifndef SLUICE_SERVICE_HTTP_EXCHANGE_H_
#define SLUICE_SERVICE_HTTP_EXCHANGE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "core/decision/batch.h"

namespace sluice {

inline constexpr char kJsonType[] = "application/json";
inline constexpr char kProblemType[] = "application/problem+json";
inline constexpr char kTextType[] = "text/plain; charset=utf-8";

struct HttpRequest {
  struct Field {
    absl::string_view name;
    absl::string_view value;
  };

  // The value of the first header of this name, in any letter case.
  std::optional<absl::string_view> Header(absl::string_view name) const;
  // The value of the first query parameter of this name, as it was sent.
  std::optional<absl::string_view> Parameter(absl::string_view name) const;

  absl::string_view method;
  absl::string_view path;  // As it was sent, without the query.
  absl::string_view query;
  std::vector<Field> headers;
  absl::string_view body;
};

struct HttpResponse {
  int status = 200;
  std::string headers;  // Whole lines.
  std::string body;
};

// One request and its reply. A route ends it with one call of Send or Fail, at once or later on any
// thread, and must not touch it afterwards. Until then it and the request's strings stay valid.
class HttpExchange {
 public:
  const HttpRequest& request() const { return request_; }

  // Room to decide in, which may hold an earlier request.
  Batch& batch() { return batch_; }
  // Room for a name that a charge points to.
  std::string& scratch() { return scratch_; }

  // A control character in `value` becomes a space, so no value can end its line.
  void AddHeader(absl::string_view name, const absl::AlphaNum& value);

  // An empty `content_type` is left out.
  void Send(int status, absl::string_view content_type, std::string body);

  // Sends a problem document (RFC 9457). `detail` may hold any bytes.
  void Fail(int status, absl::string_view detail);
  // The same, with the HTTP status that stands for the error's code.
  void Fail(const absl::Status& error);

 protected:
  ~HttpExchange() = default;
  virtual void Finish() = 0;

  HttpRequest request_;
  HttpResponse response_;

 private:
  Batch batch_;
  std::string scratch_;
};

// Undoes %XX escapes. Empty if one is malformed.
std::optional<std::string> PercentDecoded(absl::string_view text);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_EXCHANGE_H_
