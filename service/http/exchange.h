#ifndef SLUICE_SERVICE_HTTP_EXCHANGE_H_
#define SLUICE_SERVICE_HTTP_EXCHANGE_H_

#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "service/api/gatherer.h"

namespace sluice {

inline constexpr char kJsonType[] = "application/json";
inline constexpr char kProblemType[] = "application/problem+json";
inline constexpr char kTextType[] = "text/plain; charset=utf-8";
// What every reply has, but for gRPC's.
inline constexpr absl::string_view kCommonHeaders =
    "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n";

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
  absl::InlinedVector<Field, 6> headers;
  absl::string_view body;
  absl::string_view certificates;  // As in Credentials.
  // A gRPC call's body is its message, and its reply is put in gRPC's form.
  bool is_grpc = false;
};

struct HttpResponse {
  int status = 200;
  absl::Status error;   // Only for a gRPC call.
  std::string headers;  // Whole lines.
  std::string body;
};

class HttpExchange;

// The thread that serves a request.
class HttpThread {
 public:
  virtual Gatherer& gatherer() = 0;
  // The time as a Date header gives it.
  virtual const std::string& date() const = 0;
  // Calls the exchange's Respond on this thread. Thread-safe.
  virtual void Deliver(HttpExchange& exchange) = 0;

 protected:
  ~HttpThread() = default;
};

// One request and its reply. A route ends it with one call of Send, Fail or Reject, at once or
// later on any thread, and must not touch it afterwards. Until then it and the request's strings
// stay valid.
class HttpExchange {
 public:
  const HttpRequest& request() const { return request_; }

  CallContext& call() { return call_; }

  // A control character in `value` becomes a space, so no value can end its line.
  void AddHeader(absl::string_view name, const absl::AlphaNum& value);

  // An empty `content_type` is left out.
  void Send(int status, absl::string_view content_type, std::string body);

  // Sends a problem document (RFC 9457), by default with the status that stands for the error's
  // code.
  void Fail(const absl::Status& error, int status = 0);
  // The same, and counts it, for a request that the limiter has not seen.
  void Reject(const absl::Status& error, int status = 0);

  // Is called by its thread, once the reply is ready.
  virtual void Respond() = 0;

 protected:
  explicit HttpExchange(HttpThread& thread) : call_(thread.gatherer()), thread_(thread) {}
  ~HttpExchange() = default;

  // Takes the path and the query from a request's target.
  void SetTarget(absl::string_view target);
  // These refuse a request that is past a bound.
  void RejectLargeBody();
  void RejectLargeHeaders();

  HttpRequest request_;
  HttpResponse response_;
  CallContext call_;

 private:
  HttpThread& thread_;
};

// Escapes % and every byte that is not printable ASCII.
std::string PercentEncoded(absl::string_view text);

}  // namespace sluice

#endif  // SLUICE_SERVICE_HTTP_EXCHANGE_H_
