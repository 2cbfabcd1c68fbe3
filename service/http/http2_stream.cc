#include "service/http/http2_stream.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "service/http/grpc_wire.h"
#include "service/http/http2_session.h"

namespace sluice {
namespace {

// What a stream takes here and in nghttp2, and what HTTP/2 counts for a header beside its text.
constexpr size_t kStreamBytes = 1024;
constexpr size_t kHeaderOverheadBytes = 32;
// Clients refuse trailers of 8 KiB.
constexpr size_t kMaxGrpcErrorBytes = 2048;

absl::string_view TextOf(nghttp2_rcbuf* buffer) {
  const nghttp2_vec bytes = nghttp2_rcbuf_get_buf(buffer);
  return {reinterpret_cast<const char*>(bytes.base), bytes.len};
}

// nghttp2 copies it, and puts its name in lower case.
nghttp2_nv Field(absl::string_view name, absl::string_view value,
                 uint8_t flags = NGHTTP2_NV_FLAG_NONE) {
  const auto bytes = [](absl::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), flags};
}

nghttp2_nv LiteralField(absl::string_view name, absl::string_view value) {
  return Field(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE);
}

}  // namespace

Http2Stream::Http2Stream(Http2Session& session, int32_t id)
    : HttpExchange(session.thread_), session_(session), id_(id), waiting_since_(session.now_) {
  request_.certificates = session.certificates_;
  call_.arrived = session.now_;
}

Http2Stream::~Http2Stream() {
  for (nghttp2_rcbuf* buffer : held_) nghttp2_rcbuf_decref(buffer);
}

void Http2Stream::AddRequestHeader(nghttp2_rcbuf* name_buffer, nghttp2_rcbuf* value_buffer) {
  const absl::string_view name = TextOf(name_buffer);
  const absl::string_view value = TextOf(value_buffer);
  if (name == "content-type" && IsGrpcContentType(value)) request_.is_grpc = true;
  header_bytes_ += name.size() + value.size() + kHeaderOverheadBytes;
  if (header_bytes_ > kMaxHeaderBytes) return NoteFault(Fault::kLargeHeaders);

  if (name == ":path") {
    SetTarget(value);
  } else if (name == ":method") {
    request_.method = value;
  } else if (name == ":authority") {
    request_.headers.push_back({"host", value});
  } else if (name == ":scheme" || name == "te") {
    return;
  } else {
    request_.headers.push_back({name, value});
    nghttp2_rcbuf_incref(held_.emplace_back(name_buffer));
  }
  nghttp2_rcbuf_incref(held_.emplace_back(value_buffer));
}

void Http2Stream::EndHeaders() {
  if (!call_.memory.TryGrow(kStreamBytes + std::min(header_bytes_, kMaxHeaderBytes)))
    NoteFault(Fault::kNoRoom);
  if (!request_.is_grpc) return;
  for (const auto& [name, value] : request_.headers) {
    if (name == "grpc-encoding" && value != "identity") NoteFault(Fault::kCompressed);
    if (name != "grpc-timeout") continue;
    const auto timeout = ParseGrpcTimeout(value);
    timeout ? void(call_.deadline = call_.arrived + *timeout) : NoteFault(Fault::kBadTimeout);
  }
}

void Http2Stream::AddData(absl::string_view bytes) {
  if (phase_ != Phase::kReceiving || fault_ != Fault::kNone) return;
  if (body_.size() + bytes.size() > kMaxMessageBytes + (request_.is_grpc ? kGrpcPrefixBytes : 0)) {
    return NoteFault(Fault::kLargeBody);
  }
  if (!call_.memory.TryGrow(bytes.size())) return NoteFault(Fault::kNoRoom);
  body_.append(bytes.data(), bytes.size());
}

void Http2Stream::NoteFault(Fault fault) {
  if (fault_ == Fault::kNone) fault_ = fault;
}

void Http2Stream::BeginServing() {
  phase_ = Phase::kServing;
  ++session_.serving_;
}

void Http2Stream::Dispatch() {
  if (phase_ != Phase::kReceiving) return;
  BeginServing();
  if (fault_ != Fault::kNone) return RejectFault();
  const Route* route = nullptr;
  if (is_whole_ || !std::exchange(is_admitted_, true)) {
    route = session_.router_.Admit(*this);
    if (route == nullptr) return;
  }
  request_.body = body_;
  if (!is_whole_) {
    const absl::Status prefix = request_.is_grpc ? CheckGrpcPrefix(body_) : absl::OkStatus();
    if (!prefix.ok()) return Reject(prefix);
    phase_ = Phase::kReceiving;
    --session_.serving_;
    return;
  }
  if (request_.is_grpc) {
    const absl::StatusOr<absl::string_view> message = GrpcMessageOf(body_);
    if (!message.ok()) return Reject(message.status());
    request_.body = *message;
  }
  route->serve(*this);
}

void Http2Stream::RejectFault() {
  switch (fault_) {
    case Fault::kLargeHeaders:
      return RejectLargeHeaders();
    case Fault::kLargeBody:
      return RejectLargeBody();
    case Fault::kCompressed:
      return Reject(CompressedError());
    case Fault::kBadTimeout:
      return Reject(absl::InvalidArgumentError("grpc-timeout: write it like 20m or 3S"));
    case Fault::kSlow:
      return Reject(absl::DeadlineExceededError("the request took too long to arrive"), 408);
    default:
      return Reject(NoRoomForCallError());
  }
}

void Http2Stream::Respond() {
  phase_ = Phase::kAnswered;
  if (!is_closed_) request_.is_grpc ? SubmitGrpcReply() : SubmitHttpReply();
  if (body_.size() + response_.body.size() > kStreamBytes) {
    std::string().swap(body_);
    call_.memory.Resize(kStreamBytes + std::min(header_bytes_, kMaxHeaderBytes) +
                        response_.body.size());
  }
  waiting_since_ = Instant::max();
  session_.NoteReply(*this);
}

// An error has only trailers.
void Http2Stream::SubmitGrpcReply() {
  std::array<nghttp2_nv, 4> fields = {LiteralField(":status", "200"),
                                      LiteralField("content-type", "application/grpc")};
  if (response_.error.ok()) {
    const nghttp2_data_provider body = {{.ptr = this}, ReadBody};
    nghttp2_submit_response(session_.session_, id_, fields.data(), 2, &body);
    return;
  }
  const std::string code = std::to_string(response_.error.raw_code());
  const std::string message =
      PercentEncoded(Truncated(response_.error.message(), kMaxGrpcErrorBytes));
  fields[2] = Field("grpc-status", code);
  fields[3] = Field("grpc-message", absl::StripAsciiWhitespace(message));
  nghttp2_submit_response(session_.session_, id_, fields.data(), fields.size(), nullptr);
}

void Http2Stream::SubmitHttpReply() {
  const std::string status = std::to_string(response_.status);
  const std::string length = std::to_string(response_.body.size());
  std::vector<nghttp2_nv> fields = {Field(":status", status),
                                    Field("date", session_.thread_.date()),
                                    Field("content-length", length)};
  for (const absl::string_view lines : {kCommonHeaders, absl::string_view(response_.headers)}) {
    for (const absl::string_view line : absl::StrSplit(lines, "\r\n", absl::SkipEmpty())) {
      const size_t colon = line.find(':');
      fields.push_back(
          Field(line.substr(0, colon), absl::StripAsciiWhitespace(line.substr(colon + 1))));
    }
  }
  const nghttp2_data_provider body = {{.ptr = this}, ReadBody};
  const bool has_body = !response_.body.empty() && request_.method != "HEAD";
  nghttp2_submit_response(session_.session_, id_, fields.data(), fields.size(),
                          has_body ? &body : nullptr);
}

ssize_t Http2Stream::ReadBody(nghttp2_session* session, int32_t id, uint8_t* buffer, size_t room,
                              uint32_t* flags, nghttp2_data_source* source, void* /*unused*/) {
  auto& stream = *static_cast<Http2Stream*>(source->ptr);
  const std::string& body = stream.response_.body;
  const size_t count = body.copy(reinterpret_cast<char*>(buffer), room, stream.sent_bytes_);
  stream.sent_bytes_ += count;
  if (stream.sent_bytes_ == body.size()) {
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (stream.request_.is_grpc) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const nghttp2_nv ok = LiteralField("grpc-status", "0");
      nghttp2_submit_trailer(session, id, &ok, 1);
    }
  }
  return static_cast<ssize_t>(count);
}

}  // namespace sluice
