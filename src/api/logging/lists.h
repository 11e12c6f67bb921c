// What the APIs that search and list share: names, orders and pages of results held in memory.
#pragma once

#include <vector>

#include "api/call.h"

namespace tarn::api {

// The first `parts` parts of the resource name in the request's path.
Result<std::string> NameUpTo(Call& call, size_t parts);

// From the `pageToken` and `pageSize` of a request's body.
Result<catalog::PageRequest> PageInBody(const JsonObject& body, size_t usual, size_t most);

// `order` is a list such as "location, createTime desc" of the members in `sortable`.
Status SortResults(std::vector<JsonObject>& results, std::string_view order,
                   std::string_view sortable);

// The token is a position. With `counted`, the answer has `totalSize`.
Result<Response> PageOfResults(std::string_view key, std::vector<JsonObject> results,
                               const catalog::PageRequest& page, bool counted = false);

}  // namespace tarn::api
