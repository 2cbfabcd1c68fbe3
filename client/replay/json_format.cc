#include "client/replay/json_format.h"

#include <simdjson.h>

#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice::replay {
namespace {

using Element = simdjson::dom::element;

class JsonField {
 public:
  JsonField(const char* flag, std::string path)
      : flag_(flag),
        path_(std::move(path)),
        pointer_("/" + absl::StrReplaceAll(path_, {{"~", "~0"}, {"/", "~1"}, {".", "/"}})) {}

  // A key that has dots in it comes before nested keys.
  std::optional<Element> In(Element root) const {
    Element value;
    const bool missing = root.at_key(path_).get(value) && root.at_pointer(pointer_).get(value);
    return missing || value.is_null() ? std::nullopt : std::optional(value);
  }

  absl::StatusOr<Element> RequiredIn(Element root) const {
    if (const std::optional<Element> value = In(root)) return *value;
    return absl::InvalidArgumentError(
        absl::StrCat("it has no field ", Quoted(path_), "; ", flag_, " names the one to read"));
  }

  std::string Describe() const { return "the field " + Quoted(path_); }

 private:
  const char* flag_;
  std::string path_;
  std::string pointer_;
};

std::optional<absl::string_view> TextOf(Element value) {
  std::string_view text;
  if (value.get(text)) return std::nullopt;
  return absl::string_view(text.data(), text.size());
}

std::optional<Micros> TimeOf(Element value, TimeParser& times) {
  if (const std::optional<absl::string_view> text = TextOf(value)) return times.Parse(*text);
  if (int64_t count = 0; !value.get(count)) return TimeFromCount(static_cast<long double>(count));
  if (double count = 0; !value.get(count)) return TimeFromCount(count);
  return std::nullopt;
}

std::optional<int64_t> CostOf(Element value) {
  if (const std::optional<absl::string_view> text = TextOf(value)) {
    const absl::StatusOr<int64_t> count = ParseCount(*text);
    return count.ok() ? std::optional(*count) : std::nullopt;
  }
  double cost = 0;
  if (value.get(cost) || cost < 0 || cost > kMaxAmount || cost != std::floor(cost)) {
    return std::nullopt;
  }
  return static_cast<int64_t>(cost);
}

}  // namespace

class JsonFormat::Reader {
 public:
  explicit Reader(const JsonFields& fields)
      : is_caddy_(fields.client.empty()),
        time_("--time-field", fields.time.empty() ? "ts" : fields.time),
        client_("--client-field", is_caddy_ ? "request.remote_ip" : fields.client) {
    if (!fields.cost.empty()) cost_.emplace("--cost-field", fields.cost);
  }

  absl::StatusOr<Entry> Parse(absl::string_view line, TimeParser& times) {
    Element root;
    if (parser_.parse(line.data(), line.size()).get(root) || !root.is_object()) {
      return absl::InvalidArgumentError("it is not one whole JSON object");
    }
    // Caddy writes a failed request twice: to its access log, and to its error log.
    if (std::string_view logger; is_caddy_ && !root.at_key("logger").get(logger) &&
                                 logger.starts_with("http.") &&
                                 !logger.starts_with("http.log.access")) {
      return absl::InvalidArgumentError("it is not from Caddy's access log");
    }
    SLUICE_ASSIGN_OR_RETURN(const Element written, time_.RequiredIn(root));
    const std::optional<Micros> time = TimeOf(written, times);
    if (!time) return NotATime(time_.Describe());
    Entry entry{.time = *time};
    SLUICE_ASSIGN_OR_RETURN(entry.client, ClientIn(root));
    SLUICE_ASSIGN_OR_RETURN(entry.cost, CostIn(root));
    return entry;
  }

 private:
  absl::StatusOr<absl::string_view> ClientIn(Element root) {
    std::optional<Element> value = is_caddy_ ? client_behind_proxies_.In(root) : std::nullopt;
    if (!value) {
      SLUICE_ASSIGN_OR_RETURN(value, client_.RequiredIn(root));
    }
    // Caddy logs a header as a list of its values.
    if (Element first; !value->at(0).get(first)) value = first;
    if (const std::optional<absl::string_view> text = TextOf(*value)) return *text;
    if (int64_t number = 0; !value->get(number)) return numbered_client_ = absl::StrCat(number);
    return absl::InvalidArgumentError(client_.Describe() + " is neither text nor a whole number");
  }

  absl::StatusOr<int64_t> CostIn(Element root) const {
    if (!cost_) return 1;
    SLUICE_ASSIGN_OR_RETURN(const Element value, cost_->RequiredIn(root));
    if (const std::optional<int64_t> cost = CostOf(value)) return *cost;
    return absl::InvalidArgumentError(cost_->Describe() + " is not a whole number from 0 to 10^15");
  }

  const bool is_caddy_;
  const JsonField time_;
  const JsonField client_;
  const JsonField client_behind_proxies_{"--client-field", "request.client_ip"};
  std::optional<JsonField> cost_;
  simdjson::dom::parser parser_;
  std::string numbered_client_;
};

JsonFormat::JsonFormat(const JsonFields& fields) : reader_(std::make_unique<Reader>(fields)) {}

JsonFormat::~JsonFormat() = default;

absl::StatusOr<Entry> JsonFormat::Parse(absl::string_view line, TimeParser& times) {
  return reader_->Parse(line, times);
}

}  // namespace sluice::replay
