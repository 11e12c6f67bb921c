// One API call as its handler sees it, and the answers that handlers give.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/http/message.h"
#include "base/json.h"
#include "catalog/access.h"
#include "catalog/resource_store.h"
#include "jobs/services.h"

namespace tarn::jobs {
class InsertIds;
class Warehouse;
}  // namespace tarn::jobs

namespace tarn::services {
class Background;
}

namespace tarn::api {

using http::Response;

class Cursors;
class Metrics;
class Router;
class Tokens;
class UploadSessions;

inline constexpr size_t kMaxJsonBodyBytes = size_t{16} << 20;

// What outlives calls. All of it is thread-safe.
struct Backend {
  jobs::Warehouse& warehouse;
  const Router& router;
  const Tokens& tokens;
  UploadSessions& uploads;
  Cursors& cursors;
  jobs::InsertIds& insert_ids;
  Metrics& metrics;
  services::Background& background;
};

struct Call {
  Backend& backend;
  jobs::Services& services;
  http::Request& request;
  catalog::Caller caller;  // nobody, on a public route
  // What the URLs in an answer start with: this server as the client reached it.
  std::string base_url;
  http::Fields arguments;  // the route's `{variables}`, decoded
  std::unique_ptr<http::Body> decoded_body;

  std::string Argument(std::string_view name) const { return std::string(arguments.Get(name)); }
  // Query parameters. An empty one counts as absent.
  std::string Parameter(std::string_view name) const;
  Result<std::optional<int64_t>> CountParameter(std::string_view name) const;  // never negative
  Result<bool> FlagParameter(std::string_view name) const;
  // From `pageToken` and `maxResults` or `pageSize`.
  Result<catalog::PageRequest> Page(size_t most) const;
  // The `If-Match` header without its quotes; empty if anything matches.
  std::string_view ExpectedEtag() const;

  // What a PATCH (merging) or a PUT (replacing) of `body`, which must outlive it, does.
  std::function<Status(JsonObject& document)> EditWith(const JsonObject& body) const;

  // The request's body with its Content-Encoding undone.
  Result<http::Body*> Body();
  Result<std::string> BodyText();
  Result<JsonObject> BodyJson();
};

// A request's JSON, which may nest less deeply than the stored records that will wrap it.
Result<JsonObject> ParseRequestJson(std::string_view text);

Response JsonTextResponse(std::string text);
Response JsonResponse(const JsonObject& json);
Response NoContent();
// Google's error body.
Response ErrorResponse(const Error& error);
// The same, but `notImplemented` is 400 rather than 501, which gcloud retries for half a minute.
Response PromptErrorResponse(const Error& error);
Response ToResponse(Result<Response> result);

// A page of a list. As in Google's APIs, `key` is left out when there are no items.
JsonObject ListJson(std::string_view kind, std::string_view key, JsonArray items,
                    std::string_view next_token);
// Those of the space-separated `keys` that `source` has.
JsonObject PickMembers(const JsonObject& source, std::string_view keys);

}  // namespace tarn::api
