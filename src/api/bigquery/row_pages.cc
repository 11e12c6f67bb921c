#include "api/bigquery/row_pages.h"

namespace tarn::api::bigquery {
namespace {

// A page ends with the row that takes it past this size.
constexpr size_t kPageBytes = size_t{10} << 20;
constexpr int64_t kRowsPerRead = 16 << 10;

Result<TimestampFormat> TimestampFormatOf(std::string_view name, bool use_int64) {
  if (name == "FLOAT64") return TimestampFormat::kSeconds;
  if (name == "INT64") return TimestampFormat::kMicroseconds;
  if (name == "ISO8601_STRING") return TimestampFormat::kIso8601;
  if (!name.empty() && name != "TIMESTAMP_OUTPUT_FORMAT_UNSPECIFIED") {
    return Invalid("Invalid value for 'timestampOutputFormat': {}", name);
  }
  return use_int64 ? TimestampFormat::kMicroseconds : TimestampFormat::kSeconds;
}

// Returns the number of the first row that it did not append.
Result<int64_t> AppendRows(std::string& out, const jobs::Rows& rows, const PageOptions& options) {
  int64_t next = std::min(options.start, rows.size());
  const int64_t end = next + std::min(options.most, rows.size() - next);
  if (next == end) return next;
  out += R"(,"rows":[)";
  const size_t limit = out.size() + kPageBytes;
  if (end - next > kRowsPerRead) out.reserve(limit + (64 << 10));
  while (next < end && out.size() < limit) {
    TARN_TRY(Batch batch, rows.Read(next, std::min(end - next, kRowsPerRead)));
    const std::vector<Column> columns = options.fields.Apply(std::move(batch.columns));
    for (size_t row = 0; row < batch.rows && out.size() < limit; ++row, ++next) {
      AppendRow(out, columns, row, options.timestamps);
      out += ',';
    }
  }
  out.back() = ']';
  return next;
}

}  // namespace

Result<PageOptions> PageOptionsOf(const Call& call) {
  PageOptions options;
  TARN_TRY(const auto start, call.CountParameter("startIndex"));
  TARN_TRY(const auto most, call.CountParameter("maxResults"));
  options.start = start.value_or(0);
  options.most = most.value_or(INT64_MAX);
  if (const std::string token = call.Parameter("pageToken"); !token.empty()) {
    const size_t dash = token.find('-');
    const std::optional<int64_t> row = ParseInteger(token.substr(0, dash));
    if (!row) return Invalid("Invalid paging token: {}", token);
    options.start = *row;
    if (dash != std::string::npos) options.cursor = token.substr(dash + 1);
  }
  TARN_TRY(const bool use_int64, call.FlagParameter("formatOptions.useInt64Timestamp"));
  TARN_TRY(options.timestamps,
           TimestampFormatOf(call.Parameter("formatOptions.timestampOutputFormat"), use_int64));
  return options;
}

Result<PageOptions> PageOptionsOf(const JsonObject& query_request) {
  PageOptions options;
  TARN_TRY(const auto most, GetInteger(query_request, "maxResults"));
  options.most = most.value_or(INT64_MAX);
  if (options.most < 0) return Invalid("Invalid value for 'maxResults': it is negative");
  const JsonObject& format = ObjectAt(query_request, "formatOptions");
  TARN_TRY(const bool use_int64, GetBool(format, "useInt64Timestamp"));
  TARN_TRY(options.timestamps,
           TimestampFormatOf(StringAt(format, "timestampOutputFormat"), use_int64));
  return options;
}

Result<Response> PageResponse(JsonObject head, const jobs::Rows& rows, PageOptions options,
                              const std::function<void(PageOptions&)>& on_more) {
  head["totalRows"] = JsonInteger(rows.size());
  std::string text = ToText(head);
  text.pop_back();
  TARN_TRY(const int64_t next, AppendRows(text, rows, options));
  if (next < rows.size()) {
    if (on_more) on_more(options);
    const std::string token =
        Format("{}{}{}", next, options.cursor.empty() ? "" : "-", options.cursor);
    text.append(R"(,"pageToken":)").append(ToText(Json(token)));
  }
  text += '}';
  return JsonTextResponse(std::move(text));
}

}  // namespace tarn::api::bigquery
