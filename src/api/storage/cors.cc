#include "api/storage/cors.h"

#include <algorithm>

#include "catalog/buckets.h"

namespace tarn::api::gcs {
namespace {

bool Allows(const JsonObject& rule, std::string_view key, std::string_view value) {
  return std::ranges::any_of(ArrayAt(rule, key), [&](const Json& allowed) {
    return allowed == "*" || EqualsIgnoreCase(allowed.get_string(), value);
  });
}

// `headers` are those that the page asks to send, with commas between.
std::optional<JsonObject> FindRule(const Call& call, std::string_view method,
                                   std::string_view headers) {
  const auto origin = call.request.headers.Find("Origin");
  if (!origin) return std::nullopt;
  const auto bucket = call.services.resources.Get(catalog::BucketResource(call.Argument("bucket")));
  if (bucket == nullptr) return std::nullopt;
  for (const Json& item : ArrayAt(bucket->document, "cors")) {
    const JsonObject& rule = item.get_object();
    const auto allowed = [&](std::string_view header) {
      return header.empty() || Allows(rule, "responseHeader", TrimSpace(header));
    };
    if (Allows(rule, "origin", *origin) && Allows(rule, "method", method) &&
        std::ranges::all_of(Split(headers, ','), allowed)) {
      return rule;
    }
  }
  return std::nullopt;
}

void AllowOrigin(const Call& call, Response& response) {
  response.headers.Add("Access-Control-Allow-Origin", call.request.headers.Get("Origin"));
  response.headers.Add("Vary", "Origin");
}

}  // namespace

void AddCorsHeaders(const Call& call, Response& response) {
  const std::optional<JsonObject> rule = FindRule(call, call.request.method, "");
  if (!rule) return;
  AllowOrigin(call, response);
  for (const Json& header : ArrayAt(*rule, "responseHeader"))
    response.headers.Add("Access-Control-Expose-Headers", header.get_string());
}

Result<Response> AnswerPreflight(Call& call) {
  const std::string_view method = call.request.headers.Get("Access-Control-Request-Method");
  const std::string_view headers = call.request.headers.Get("Access-Control-Request-Headers");
  Response response;
  const std::optional<JsonObject> rule = FindRule(call, method, headers);
  if (!rule) return response;
  AllowOrigin(call, response);
  response.headers.Add("Access-Control-Allow-Methods", method);
  if (!headers.empty()) response.headers.Add("Access-Control-Allow-Headers", headers);
  response.headers.Add("Access-Control-Max-Age",
                       std::to_string(IntegerAt(*rule, "maxAgeSeconds", 3600)));
  return response;
}

}  // namespace tarn::api::gcs
