#include "jobs/streaming/insert_request.h"

#include <simdjson.h>

#include <algorithm>

#include "base/json.h"

namespace tarn::jobs {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr size_t kMostRows = 50'000;

Status Check(simdjson::error_code code) {
  if (code == simdjson::SUCCESS) return Ok();
  return Invalid("Invalid JSON payload received: {}", simdjson::error_message(code));
}

// Calls `visit(key, value)` for each member of an object.
template <typename Visit>
Status ForEachMember(simdjson::simdjson_result<ondemand::object> object, const Visit& visit) {
  TARN_CHECK(Check(object.error()));
  for (auto member : object.value_unsafe()) {
    std::string_view key;
    ondemand::value value;
    TARN_CHECK(Check(member.unescaped_key().get(key)));
    TARN_CHECK(Check(member.value().get(value)));
    if (TrimSpace(value.raw_json_token()) != "null") TARN_CHECK(visit(key, value));
  }
  return Ok();
}

Result<std::string_view> TextOf(ondemand::value value) {
  std::string_view text;
  TARN_CHECK(Check(value.raw_json().get(text)));
  return TrimSpace(text);
}

Status ReadRows(ondemand::value list, std::vector<InsertRequest::Row>& rows) {
  ondemand::array array;
  TARN_CHECK(Check(list.get_array().get(array)));
  for (auto item : array) {
    if (rows.size() == kMostRows) {
      return Invalid("Too many rows present in the request, limit: {}", kMostRows);
    }
    InsertRequest::Row& row = rows.emplace_back();
    TARN_CHECK(ForEachMember(
        item.get_object(), [&](std::string_view key, ondemand::value value) -> Status {
          if (key != "json" && key != "insertId") {
            return Invalid("A row has only `json` and `insertId`, not {}", key);
          }
          TARN_TRY((key == "json" ? row.object : row.insert_id), TextOf(value));
          return Ok();
        }));
    if (row.insert_id == R"("")") row.insert_id = {};
  }
  return Ok();
}

Status ReadOptions(const JsonObject& options, InsertRequest& request) {
  TARN_CHECK(RefuseUnknown(options, "insertAll",
                           "kind traceId skipInvalidRows ignoreUnknownValues templateSuffix"));
  TARN_TRY(request.skip_invalid_rows, GetBool(options, "skipInvalidRows"));
  TARN_TRY(request.ignore_unknown_values, GetBool(options, "ignoreUnknownValues"));
  TARN_TRY(request.template_suffix, GetString(options, "templateSuffix"));
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (std::ranges::all_of(request.template_suffix, allowed)) return Ok();
  return Invalid("A templateSuffix is made of letters, digits and underscores");
}

}  // namespace

Result<InsertRequest> ParseInsertRequest(std::string& body) {
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  ondemand::parser parser;
  ondemand::document document;
  TARN_CHECK(Check(parser.iterate(body.data(), body.size(), body.capacity()).get(document)));
  InsertRequest request;
  JsonObject options;
  TARN_CHECK(ForEachMember(document.get_object(),
                           [&](std::string_view key, ondemand::value value) -> Status {
                             if (key == "rows") return ReadRows(value, request.rows);
                             TARN_TRY(const std::string_view text, TextOf(value));
                             TARN_TRY(options[key], ParseJson(text));
                             return Ok();
                           }));
  if (!document.at_end()) return Check(simdjson::TRAILING_CONTENT);
  TARN_CHECK(ReadOptions(options, request));
  if (request.rows.empty()) return Invalid("No rows present in the request.");
  return request;
}

}  // namespace tarn::jobs
