#include "service/http/exchange.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "service/http/json.h"

namespace sluice {
namespace {

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kOutOfRange:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kUnimplemented:
      return 404;
    // Not 429, which always means that a limit refused.
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kDeadlineExceeded:
    case absl::StatusCode::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

}  // namespace

std::optional<absl::string_view> HttpRequest::Header(absl::string_view name) const {
  for (const Field& field : headers) {
    if (absl::EqualsIgnoreCase(field.name, name)) return field.value;
  }
  return std::nullopt;
}

std::optional<absl::string_view> HttpRequest::Parameter(absl::string_view name) const {
  for (absl::string_view pair : absl::StrSplit(query, '&')) {
    if (absl::ConsumePrefix(&pair, name) && absl::ConsumePrefix(&pair, "=")) return pair;
  }
  return std::nullopt;
}

void HttpExchange::AddHeader(absl::string_view name, const absl::AlphaNum& value) {
  std::string& lines = response_.headers;
  absl::StrAppend(&lines, name, ": ", value);
  std::replace_if(
      lines.end() - static_cast<ptrdiff_t>(value.size()), lines.end(),
      [](unsigned char c) { return absl::ascii_iscntrl(c); }, ' ');
  lines += "\r\n";
}

void HttpExchange::Send(int status, absl::string_view content_type, std::string body) {
  if (!content_type.empty()) AddHeader("Content-Type", content_type);
  response_.status = status;
  response_.body = std::move(body);
  call_.GiveBack();
  thread_.Deliver(*this);
}

void HttpExchange::Fail(const absl::Status& error, int status) {
  if (request_.is_grpc) {
    response_.error = error;
    return Send(200, "", "");
  }
  if (status == 0) status = HttpStatusOf(error.code());
  Send(status, kProblemType,
       JsonLine({{"status", status}, {"detail", Printable(error.message())}}));
}

void HttpExchange::Reject(const absl::Status& error, int status) {
  call_.metrics().CountRejection(error);
  Fail(error, status);
}

void HttpExchange::RejectLargeBody() {
  Reject(absl::ResourceExhaustedError("the body is larger than " + FormatBytes(kMaxMessageBytes)),
         413);
}

void HttpExchange::RejectLargeHeaders() {
  Reject(
      absl::ResourceExhaustedError("the headers are larger than " + FormatBytes(kMaxHeaderBytes)),
      431);
}

void HttpExchange::SetTarget(absl::string_view target) {
  const size_t mark = std::min(target.find('?'), target.size());
  request_.path = target.substr(0, mark);
  request_.query = target.substr(std::min(mark + 1, target.size()));
}

std::string PercentEncoded(absl::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isprint(c) && c != '%') {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace sluice
