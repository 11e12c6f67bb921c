// One page of rows, for jobs.query, jobs.getQueryResults and tabledata.list.
#pragma once

#include <functional>

#include "api/bigquery/field_selection.h"
#include "api/bigquery/row_encoding.h"
#include "api/call.h"
#include "jobs/rows.h"

namespace tarn::api::bigquery {

struct PageOptions {
  int64_t start = 0;
  int64_t most = INT64_MAX;
  TimestampFormat timestamps = TimestampFormat::kSeconds;
  FieldSelection fields;
  // A page token is the next row's number, and then a dash and this if it is not empty.
  std::string cursor;
};

// From the call's query parameters, and from a QueryRequest.
Result<PageOptions> PageOptionsOf(const Call& call);
Result<PageOptions> PageOptionsOf(const JsonObject& query_request);

// `head`, which must not be empty, with `totalRows`, `rows` and `pageToken`. If there will be a
// page token, `on_more` may first set the options' cursor.
Result<Response> PageResponse(JsonObject head, const jobs::Rows& rows, PageOptions options,
                              const std::function<void(PageOptions&)>& on_more = {});

}  // namespace tarn::api::bigquery
